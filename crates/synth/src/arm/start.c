/* The start of an AArch64 program with no C library. It prints its mappings, and exits with main's result. */

enum { OPENAT = 56, READ = 63, WRITE = 64, EXIT = 93 };

int main(void);

static inline __attribute__((always_inline)) long system_call(long number, long a, long b, long c)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
}

void _start(void)
{
    static char maps[1 << 16];
    long file = system_call(OPENAT, 0, (long)"/proc/self/maps", 0);
    system_call(WRITE, 1, (long)maps, system_call(READ, file, (long)maps, sizeof maps));
    system_call(EXIT, main(), 0, 0);
}
