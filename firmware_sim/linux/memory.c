/* The three routines that a compiler may call. glibc picks its own at run time, which would hide their cost. */
#include <stddef.h>

typedef unsigned char chunk __attribute__((vector_size(16), aligned(1), may_alias));

void *memcpy(void *to, const void *from, size_t size)
{
    unsigned char *target = to;
    const unsigned char *source = from;
    size_t at = 0;
    for (; at + sizeof(chunk) <= size; at += sizeof(chunk)) {
        *(chunk *)(target + at) = *(const chunk *)(source + at);
    }
    for (; at < size; at++) {
        target[at] = source[at];
    }
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if ((size_t)to - (size_t)from >= size) {
        return memcpy(to, from, size); /* which copies upwards */
    }
    while (size-- > 0) {
        ((unsigned char *)to)[size] = ((const unsigned char *)from)[size];
    }
    return to;
}

void *memset(void *to, int value, size_t size)
{
    unsigned char *target = to;
    size_t at = 0;
    for (; at + sizeof(chunk) <= size; at += sizeof(chunk)) {
        *(chunk *)(target + at) = (chunk){0} + (unsigned char)value;
    }
    for (; at < size; at++) {
        target[at] = (unsigned char)value;
    }
    return to;
}
