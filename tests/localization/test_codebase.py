from mullover.localization.codebase import Codebase
from mullover.workspace.store import EMPTY_TREE, ObjectStore


def test_a_name_is_found_however_python_binds_it_and_its_callers_count_as_consulted(tmp_path):
    files = {
        "call.py": b"x = [RATE(\n)]\n",
        "field.py": b"class A:\n    def f(self): ...\n    RATE = 1\n",
        "function.py": b"async def RATE(): ...\n",
        "typed.py": b"RATE: int\n",
    }
    store = ObjectStore(tmp_path)
    (code := Codebase(store, store.write(EMPTY_TREE, files))).read(files)
    assert [found.path for found in code.named("RATE")] == list(files)[1:]
    assert code.consulted == files.keys()
