/* The shared library of the synthesized Intel PT and CoreSight samples. */

typedef int (*order)(int, int);

static __attribute__((noinline)) int partition(int *items, int count, order before)
{
    int pivot = items[count - 1], low = 0;
    for (int at = 0; at < count - 1; at++) {
        if (before(items[at], pivot)) {
            int item = items[at];
            items[at] = items[low];
            items[low++] = item;
        }
    }
    items[count - 1] = items[low];
    items[low] = pivot;
    return low;
}

static void quicksort(int *items, int count, order before)
{
    if (count < 2)
        return;
    int middle = partition(items, count, before);
    quicksort(items, middle, before);
    quicksort(items + middle + 1, count - middle - 1, before);
}

void sort(int *items, int count, order before)
{
    quicksort(items, count, before);
}

unsigned next_random(unsigned *state)
{
    *state = *state * 1664525 + 1013904223;
    return *state >> 16;
}

unsigned checksum(const int *items, int count)
{
    unsigned sum = 0;
    for (int at = 0; at < count; at++)
        sum = sum * 31 + items[at];
    return sum;
}
