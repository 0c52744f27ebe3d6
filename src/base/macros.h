/* The few macros that the whole program shares. */
#pragma once

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define KIB 1024L
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Releases a variable with `release` at the closing brace. The function needs a DEFINE_AUTO if the
 * variable is a pointer, or a DEFINE_AUTO_STRUCT if it is the structure itself. */
#define AUTO(release) __attribute__((cleanup(release##_cleanup), unused))

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses. */
#define DEFINE_AUTO(type, release)                                                                 \
    static inline void release##_cleanup(type **pointer)                                           \
    {                                                                                              \
        if (*pointer)                                                                              \
            release(*pointer);                                                                     \
    }

#define DEFINE_AUTO_STRUCT(type, release)                                                          \
    static inline void release##_cleanup(type *value)                                              \
    {                                                                                              \
        release(value);                                                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Evaluates to the pointer and sets it to NULL, which moves ownership out of an AUTO variable. */
#define STEAL(pointer)                                                                             \
    __extension__({                                                                                \
        __typeof__(pointer) stolen_ = (pointer);                                                   \
        (pointer) = NULL;                                                                          \
        stolen_;                                                                                   \
    })
