"""The instruction set extensions that are told apart."""

import re

# Oldest first, with its flag in Linux's /proc/cpuinfo.
FEATURES = {
    "x86_64": {
        "SSE3": "pni",
        "SSSE3": "ssse3",
        "SSE4.1": "sse4_1",
        "SSE4.2": "sse4_2",
        "POPCNT": "popcnt",
        "CMPXCHG16B": "cx16",
        "AES": "aes",
        "PCLMUL": "pclmulqdq",
        "MOVBE": "movbe",
        "AVX": "avx",
        "F16C": "f16c",
        "BMI1": "bmi1",
        "BMI2": "bmi2",
        "FMA": "fma",
        "AVX2": "avx2",
        "ADX": "adx",
        "SSE4a": "sse4a",
        "SHA": "sha_ni",
        "AVX-512": "avx512vl",
    },
    "arm64": {
        "LSE": "atomics",
        "RDM": "asimdrdm",
        "FP16": "asimdhp",
        "RCPC": "lrcpc",
        "PAuth": "paca",
        "JSCVT": "jscvt",
        "DotProd": "asimddp",
        "RCPC2": "ilrcpc",
        "SHA3": "sha3",
        "I8MM": "i8mm",
        "BF16": "bf16",
        "SVE": "sve",
        "MOPS": "mops",
    },
}
# In the name of a file or a function, what says that it is one of several, for some processors.
NAMES_A_VARIANT = re.compile(
    r"(?i)avx|hwaes|aesni|clmul|s?sse[2-9]|(?<![a-z])(fma|amx|sve|sme|bmi2?|vnni|dotprod|i8mm|fp16|mc3?|skx|knl)(?![a-z])"
    r"|x(86[-_])?64[-_]?v[234]|armv[89]|(sandy|ivy)bridge|haswell|broadwell|skylake|[a-z]lake(?![a-z])"
    r"|sapphirerapids|znver|(?<![a-z])zen\d|piledriver|neoverse|apple_m\d"
)
