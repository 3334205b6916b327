// Memory that is freed all at once, and growable arrays that live in it.
#ifndef TDKIT_BASE_ARENA_H
#define TDKIT_BASE_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct arena arena_t;

// Calls `work` with a fresh arena and frees it afterwards. Allocation never returns NULL: when
// memory runs out, it leaves `work` by longjmp and this returns false. So never allocate from a
// callback of C++ code, whose destructors the jump would skip.
bool arena_run(void (*work)(arena_t *arena, void *data), void *data);

// Zeroed, and aligned for any type.
void *arena_alloc(arena_t *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, (size_t)(count), sizeof(type)))

char *arena_format(arena_t *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_vformat(arena_t *arena, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

// A growable array; all zeros is empty. Pushing may move the elements.
#define VEC(type) \
  struct {        \
    type *at;     \
    int count;    \
    int capacity; \
  }

#define VEC_PUSH(arena, vec, ...)                                                             \
  do {                                                                                        \
    (vec)->at = (__typeof__((vec)->at))vec_make_room(arena, (void *)(vec)->at, (vec)->count,  \
                                                     &(vec)->capacity, sizeof((vec)->at[0])); \
    (vec)->at[(vec)->count] = (__VA_ARGS__);                                                  \
    ++(vec)->count;                                                                           \
  } while (0)

// Runs the next statement with a copy of each element in `item`; `break` and `continue` work as
// usual. `vec` is evaluated once, so it may be a call, and elements pushed meanwhile are not seen.
// The outer loop runs at most once: it is only there to declare the cursor.
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name to declare.
#define VEC_FOR_EACH(item, vec)                                                       \
  for (__auto_type item##_left = (vec); item##_left.count > 0; item##_left.count = 0) \
    for (__typeof__(*item##_left.at) item;                                            \
         item##_left.count-- > 0 && ((item) = *item##_left.at++, true);)
// NOLINTEND(bugprone-macro-parentheses)

void *vec_make_room(arena_t *arena, void *elements, int count, int *capacity, size_t size);

#endif
