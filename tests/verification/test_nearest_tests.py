from mullover.verification import nearest_tests

CODE = "class Cart:\n    def weigh(self):\n        return 1\n"


def test_files_are_ranked_by_rare_signs_and_capped_by_size(project, monkeypatch):
    files = {f"tests/test_{n}.py": "import shop\n" for n in "abc"} | {
        "shop/__init__.py": "",
        "shop/_scales.py": CODE,
        "tests/test_mass.py": "import shop\nshop.Cart().weigh()\n",
    }
    shop = project(files)
    tree = shop.tree({"shop/_scales.py": CODE.replace("1", "2")})

    def nearest(subfolder=""):
        return nearest_tests.nearest_files(shop.runner.store, shop.base, tree, subfolder)

    assert nearest() == [f"tests/test_{name}.py" for name in ("mass", "a", "b", "c")]
    assert nearest("shop") == []
    monkeypatch.setattr(nearest_tests, "MOST_BYTES", 1)
    assert nearest() == ["tests/test_mass.py"]
