"""Two incompatible versions of one small library, and wheels that carry them."""

OLD = """
static struct { int threads, spare; } pool = {4, -1};
void *pool_create(void) { return &pool; }
"""
NEW = """
static struct { int version, threads; } pool = {2, 8};
void *pool_create(void) { return &pool; }
int pool_threads(void *p) { return ((int *)p)[1]; }
"""
WEAK_NEW = NEW.replace("\nvoid *", "\nWEAK void *").replace("\nint ", "\nWEAK int ")
USER = """
void *pool_create(void); int pool_threads(void *);
int threads(void) { return pool_threads(pool_create()); }
"""
PRELOAD = "import ctypes; ctypes.CDLL(__path__[0] + '/libpool.so', ctypes.RTLD_GLOBAL)"
ASK = "import ctypes, first, second.ext; print(ctypes.CDLL(second.ext.__file__).threads())"


def rival(linux, **options):
    library = linux.library("first/libpool.so", OLD)
    return linux.wheel("first", library, files={"first/__init__.py": PRELOAD}, **options)


def split(linux):
    """The wheel to fix, and the one that captures half of its pool."""
    return linux.wheel("second", linux.extension("second.ext", NEW + USER)), rival(linux)
