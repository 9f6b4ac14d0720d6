"""Debian's builds of real libraries: found when linked in, hidden and stripped; not if imported."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from symscope.components.entries import known_libraries
from symscope.components.identify import Identifier, Traces
from tests.support.tools import run, tool, unavailable

IDENTIFIER = Identifier(known_libraries())


def identify(content, name):
    return [found for found in IDENTIFIER.identify(Traces(content, name)) if found.weight]


PROGRAM = """
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#define PCRE2_CODE_UNIT_WIDTH 8
{includes}
unsigned char in[64] = "some text", out[4096];
size_t size = sizeof out;
int main(int argc, char **argv) {{ {body} return 0; }}
"""


@dataclass(frozen=True)
class Build:
    name: str
    package: str
    module: str | None  # pkg-config's
    libraries: str
    headers: str
    body: str
    holds_version: bool = False
    dependencies: str = ""  # always imported
    is_cxx: bool = False

    def link(self, folder: Path, *, static: bool) -> bytes:
        compiler = tool("g++" if self.is_cxx else "gcc")
        libraries = self.libraries.split()
        for library in libraries:
            archive = run(compiler, f"-print-file-name=lib{library}.a").stdout.strip()
            if not Path(archive).is_absolute():
                unavailable(f"{self.package} is missing")
        source, program = folder / ("main.cc" if self.is_cxx else "main.c"), folder / "main"
        includes = "\n".join(f"#include <{header}>" for header in self.headers.split())
        source.write_text(PROGRAM.format(includes=includes, body=self.body))
        run(
            *(compiler, "-O1", "-s", "-rdynamic", source, "-o", program),
            *(self.ask("--cflags").split() if self.module else ()),
            "-Wl,--exclude-libs,ALL,--gc-sections",
            *(f"-l:lib{library}.{'a' if static else 'so'}" for library in libraries),
            *(f"-l{library}" for library in (*self.dependencies.split(), "m")),
        )
        run(program, cwd=folder)
        return program.read_bytes()

    def ask(self, option: str) -> str:
        return run(tool("pkg-config"), option, self.module).stdout.strip()


# fmt: off
BUILDS = [
    Build("zlib", "zlib1g-dev", "zlib", "z", "zlib.h",
          "compress(out, &size, in, 64);"),
    Build("zlib", "zlib1g-dev", "zlib", "z", "zlib.h",
          "uncompress(out, &size, in, 64);", holds_version=True),
    Build("zstd", "libzstd-dev", "libzstd", "zstd", "zstd.h",
          "ZSTD_compress(out, size, in, 64, 3);"),
    Build("zstd", "libzstd-dev", "libzstd", "zstd", "zstd.h",
          "ZSTD_decompress(out, size, in, 64);"),
    Build("LZ4", "liblz4-dev", "liblz4", "lz4", "lz4.h",
          "LZ4_decompress_safe((char *)in, (char *)out, 64, size);"),
    Build("bzip2", "libbz2-dev", None, "bz2", "bzlib.h",
          "unsigned n = size; BZ2_bzBuffToBuffCompress((char *)out, &n, (char *)in, 64, 1, 0, 0);"),
    Build("liblzma", "liblzma-dev", "liblzma", "lzma", "lzma.h",
          "lzma_stream s = LZMA_STREAM_INIT; if (lzma_stream_decoder(&s, -1, 0)) return 1;"),
    Build("Brotli", "libbrotli-dev", "libbrotlidec", "brotlidec brotlicommon", "brotli/decode.h",
          "BrotliDecoderDecompress(64, in, &size, out);"),
    Build("Snappy", "libsnappy-dev", "snappy", "snappy", "snappy.h",
          'std::string packed; snappy::Compress("some text", 9, &packed);', is_cxx=True),
    Build("xxHash", "libxxhash-dev", "libxxhash", "xxhash", "xxhash.h",
          'printf("%lx", XXH3_64bits(in, 64));'),
    Build("libpng", "libpng-dev", "libpng", "png", "png.h",
          "png_image image = {.version = PNG_IMAGE_VERSION};"
          "png_image_begin_read_from_memory(&image, in, 64);",
          holds_version=True, dependencies="z"),
    Build("libjpeg-turbo", "libjpeg62-turbo-dev", "libjpeg", "jpeg", "jpeglib.h",
          "struct jpeg_error_mgr e; struct jpeg_decompress_struct d = {.err = jpeg_std_error(&e)};"
          "jpeg_create_decompress(&d);"),
    Build("libjpeg-turbo", "libjpeg62-turbo-dev", "libjpeg", "jpeg", "jpeglib.h",
          "struct jpeg_error_mgr e; struct jpeg_compress_struct c = {.err = jpeg_std_error(&e)};"
          "jpeg_create_compress(&c); if (argc > 1) jpeg_start_compress(&c, 1);",
          holds_version=True),
    Build("libtiff", "libtiff-dev", "libtiff-4", "tiff", "tiffio.h",
          'TIFFOpen("absent.tif", "r"); puts(TIFFGetVersion());',
          holds_version=True, dependencies="webp zstd lzma Lerc jbig jpeg deflate z"),
    Build("libwebp", "libwebp-dev", "libwebp", "webp", "webp/decode.h",
          "int width, height; WebPDecodeRGBA(in, 64, &width, &height);"),
    Build("GIFLIB", "libgif-dev", None, "gif", "gif_lib.h",
          'int error; DGifOpenFileName("absent.gif", &error); puts(GifErrorString(error));'),
    Build("Opus", "libopus-dev", "opus", "opus", "opus.h",
          "int error; opus_decoder_create(48000, 2, &error); puts(opus_get_version_string());",
          holds_version=True),
    Build("Vorbis", "libvorbis-dev", "vorbis", "vorbis", "vorbis/codec.h",
          "vorbis_info info; vorbis_info_init(&info);", holds_version=True, dependencies="ogg"),
    Build("FLAC", "libflac-dev", "flac", "FLAC", "FLAC/stream_encoder.h",
          "FLAC__stream_encoder_new();", holds_version=True, dependencies="ogg"),
    Build("LAME", "libmp3lame-dev", None, "mp3lame", "lame/lame.h",
          "lame_init_params(lame_init());"),
    Build("FreeType", "libfreetype-dev", "freetype2", "freetype", "freetype/freetype.h",
          "FT_Library library; FT_Init_FreeType(&library);", dependencies="png z brotlidec"),
    Build("PCRE2", "libpcre2-dev", "libpcre2-8", "pcre2-8", "pcre2.h",
          "int error; pcre2_compile(in, 9, 0, &error, &size, 0);"
          "pcre2_config(PCRE2_CONFIG_VERSION, out);",
          holds_version=True),
    Build("RE2", "libre2-dev", "re2", "re2", "re2/re2.h",
          'if (!RE2::FullMatch("text", "t.*t")) return 1;', is_cxx=True),
    Build("utf8proc", "libutf8proc-dev", "libutf8proc", "utf8proc", "utf8proc.h",
          "utf8proc_NFC(in);"),
    Build("Expat", "libexpat1-dev", "expat", "expat", "expat.h",
          'XML_Parse(XML_ParserCreate(0), "<a/>", 4, 1);', holds_version=True),
    Build("libxml2", "libxml2-dev", "libxml-2.0", "xml2", "libxml/parser.h",
          'xmlReadMemory("<a/>", 4, 0, 0, 0);', dependencies="icuuc z lzma"),
    Build("LibYAML", "libyaml-dev", "yaml-0.1", "yaml", "yaml.h",
          "yaml_parser_t p; yaml_event_t event; yaml_parser_initialize(&p);"
          "yaml_parser_set_input_string(&p, in, 9); yaml_parser_parse(&p, &event);"),
    Build("Jansson", "libjansson-dev", "jansson", "jansson", "jansson.h",
          'json_loads("[1]", 0, 0);'),
    Build("json-c", "libjson-c-dev", "json-c", "json-c", "json.h",
          'json_tokener_parse("[1]");'),
    Build("protobuf", "libprotobuf-dev", "protobuf", "protobuf", "google/protobuf/any.pb.h",
          'google::protobuf::Any any; any.ParseFromString("text");', dependencies="z", is_cxx=True),
    Build("SQLite", "libsqlite3-dev", "sqlite3", "sqlite3", "sqlite3.h",
          'sqlite3 *database; sqlite3_open(":memory:", &database);', holds_version=True),
    Build("LMDB", "liblmdb-dev", "lmdb", "lmdb", "lmdb.h",
          "MDB_env *environment; mdb_env_create(&environment);", holds_version=True),
    Build("OpenSSL", "libssl-dev", "libcrypto", "crypto", "openssl/evp.h",
          "EVP_Digest(in, 64, out, 0, EVP_sha256(), 0); puts(OpenSSL_version(OPENSSL_VERSION));",
          holds_version=True),
    Build("libsodium", "libsodium-dev", "libsodium", "sodium", "sodium.h",
          "if (sodium_init() < 0) return 1; crypto_generichash(out, 32, in, 64, 0, 0);"),
    Build("Argon2", "libargon2-dev", "libargon2", "argon2", "argon2.h",
          "argon2id_hash_raw(1, 8, 1, in, 9, in, 16, out, 32);"),
    Build("GMP", "libgmp-dev", "gmp", "gmp", "gmp.h",
          "mpz_t n; mpz_init_set_ui(n, 7); mpz_mul(n, n, n);"),
    Build("nghttp2", "libnghttp2-dev", "libnghttp2", "nghttp2", "nghttp2/nghttp2.h",
          "nghttp2_session *session; nghttp2_session_callbacks *callbacks;"
          "nghttp2_session_callbacks_new(&callbacks);"
          "nghttp2_session_client_new(&session, callbacks, 0);"),
    Build("libevent", "libevent-dev", "libevent_core", "event_core", "event2/event.h",
          "event_base_free(event_base_new());"),
    Build("libffi", "libffi-dev", "libffi", "ffi", "ffi.h",
          "void *code; ffi_closure_free(ffi_closure_alloc(sizeof(ffi_closure), &code));"),
    Build("libgomp", "libgcc-12-dev", None, "gomp", "omp.h",
          'printf("%d", omp_get_max_threads());'),
    Build("libstdc++", "libstdc++-12-dev", None, "stdc++", "iostream",
          "std::cout << argc;", is_cxx=True),
]
# fmt: on

each_build = pytest.mark.parametrize("build", BUILDS, ids=lambda build: build.name)


@each_build
def test_a_library_that_is_linked_in_is_found_alone(build, tmp_path):
    found = identify(build.link(tmp_path, static=True), "main")
    assert [sighting.component.name for sighting in found] == [build.name]
    assert found[0].evidence
    if build.module and (build.holds_version or found[0].version):
        assert found[0].version == build.ask("--modversion")


@each_build
def test_a_library_that_is_imported_is_not_found(build, tmp_path):
    assert identify(build.link(tmp_path, static=False), "main") == []
