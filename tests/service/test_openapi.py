import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def test_schemathesis_finds_no_server_error_and_no_mismatch(server, tmp_path, jpeg):
    command = shutil.which("schemathesis", path=Path(sys.executable).parent)
    if not command:
        pytest.skip("needs schemathesis; .ci/run installs it")
    # Random bytes are no photo, so half of the bodies become a real one and reach the replies' schemas.
    (tmp_path / "photo.jpg").write_bytes(jpeg)
    shutil.copy(Path(__file__).with_name("openapi_hooks.py"), tmp_path)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    arguments = [
        "run",
        f"{server.url}/openapi.json",
        "--checks",
        checks,
        "--max-examples",
        "40",
        "--seed",
        "1",
        "--phases",
        "coverage,fuzzing",
    ]
    environment = {"SCHEMATHESIS_HOOKS": "openapi_hooks", "PYTHONPATH": str(tmp_path)}
    before = server.metric('requests_total{path="/v1/navigation",status="200"}')
    run = subprocess.run(
        [command, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=1200
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert server.metric('requests_total{path="/v1/navigation",status="200"}') > before
