import pytest
from packageurl import PackageURL

from symscope.commands.licenses.sbom import _with_version


@pytest.mark.parametrize(
    "purl", ["pkg:generic/frob", "pkg:github/a/suitesparse#COLAMD", "pkg:generic/frob?os=linux#lib"]
)
def test_the_version_goes_where_a_parser_looks_for_it(purl):
    parsed = PackageURL.from_string(_with_version(purl, "3.3.4+1"))

    assert parsed == PackageURL.from_string(purl)._replace(version="3.3.4+1")
