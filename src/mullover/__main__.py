from mullover.cli import main

main()
