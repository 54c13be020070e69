import subprocess
import sys

COMPILED = "from oddwatch.compiled import compiled\n@compiled\n"
CALLEE = COMPILED + "def number(): return {}"
CALLER = f"from sums.callee import number\n{COMPILED}def twice(): return 2 * number()"


def test_a_cached_kernel_follows_an_upgrade_of_what_it_calls_in_another_file(tmp_path):
    (package := tmp_path / "sums").mkdir()
    (package / "caller.py").write_text(CALLER)

    def result(number):
        (package / "callee.py").write_text(CALLEE.format(number))
        program = "from sums.caller import twice; print(twice())"
        return int(subprocess.check_output([sys.executable, "-B", "-c", program], cwd=tmp_path))

    assert [result(1), result(21)] == [2, 42]
