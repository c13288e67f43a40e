"""Running the peers. They are imported only by the programs in `sealed/`, and only in the seal."""
