/* The program of the synthesized CoreSight sample: a small stack machine, and a sort in a library.
   It uses no C library, so that the sample holds only its own code. */

#define APART __attribute__((noinline))

void sort(int *items, int count, int (*before)(int, int));
unsigned next_random(unsigned *state);
unsigned checksum(const int *items, int count);

enum operation { PUSH, COPY, ADD, MULTIPLY, HALVE, SKIP_IF_EVEN, SKIP, AGAIN_UNLESS_ONE, STOP };

static volatile unsigned result;

static APART void fail(int operation)
{
    result = -operation;
}

/* Returns how many operations it took. */
static APART int interpret(const unsigned char *code, int input)
{
    int stack[8] = {input}, *top = stack, count = 0;
    for (const unsigned char *at = code;; count++) {
        switch (*at++) {
        case PUSH: *++top = *at++; break;
        case COPY: top[1] = *top; top++; break;
        case ADD: top--; *top += top[1]; break;
        case MULTIPLY: top--; *top *= top[1]; break;
        case HALVE: *top /= 2; break;
        case SKIP_IF_EVEN: at += *top-- % 2 ? 1 : 1 + *at; break;
        case SKIP: at += 1 + *at; break;
        case AGAIN_UNLESS_ONE: at = *top == 1 ? at : code; break;
        case STOP: return count;
        default: fail(at[-1]); return -1;
        }
    }
}

static const unsigned char collatz[] = {
    COPY, SKIP_IF_EVEN, 8, PUSH, 3, MULTIPLY, PUSH, 1, ADD, SKIP, 1, HALVE, AGAIN_UNLESS_ONE, STOP,
};

static int ascending(int a, int b)
{
    return a < b;
}

int main(void)
{
    int lengths[60];
    unsigned seed = 7;
    for (int at = 0; at < 60; at++)
        lengths[at] = interpret(collatz, 2 + next_random(&seed) % 50);
    sort(lengths, 60, ascending);
    result = checksum(lengths, 60);
    return lengths[0] < 0;
}
