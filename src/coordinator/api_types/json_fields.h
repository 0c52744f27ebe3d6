/* Converts between a struct and a JSON object, by a table that lists the struct's fields.
 *
 * Decoding never fails, because the other side may be an older or a newer drover: a member that is
 * missing or has the wrong type reads as null, and unknown members are ignored. Encoding writes the
 * members in the order of the table. */
#pragma once

#include <stddef.h>

#include "base/arena.h"
#include "base/json.h"

/* The value of a FIELD_OPTIONAL_INT that is null. */
#define NULL_INT (-1)

enum optional_bool {
    OPTIONAL_NULL,
    OPTIONAL_FALSE,
    OPTIONAL_TRUE,
};

#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t len;                                                                                \
    }

struct text_list {
    const char **items;
    size_t len;
};

/* Owns everything that a struct's fields point to. A zeroed one is empty and ready. */
struct field_storage {
    struct arena arena;
    json_t *values;
};

/* Takes a reference, which may be NULL, and returns it borrowed. */
json_t *field_storage_keep(struct field_storage *storage, json_t *value);

/* Copies a string, or returns NULL for NULL. */
const char *field_storage_text(struct field_storage *storage, const char *text);

/* Gives an empty LIST_OF zeroed room for `count` items. */
#define LIST_RESERVE(storage, list, count)                                                         \
    ((list).items = arena_alloc(&(storage)->arena, (count) * sizeof(*(list).items)))

struct text_list field_storage_texts(struct field_storage *storage, const struct strlist *texts);

void field_storage_free(struct field_storage *storage);
DEFINE_AUTO_STRUCT(struct field_storage, field_storage_free)

enum field_type {
    FIELD_TYPE_TEXT,          /* NULL is null */
    FIELD_TYPE_TEXTS,         /* an array of strings */
    FIELD_TYPE_BOOL,          /* null reads as false */
    FIELD_TYPE_OPTIONAL_BOOL, /* OPTIONAL_NULL is null */
    FIELD_TYPE_INT,           /* null reads as 0 */
    FIELD_TYPE_NONZERO_INT,   /* 0 is null */
    FIELD_TYPE_OPTIONAL_INT,  /* NULL_INT is null */
    FIELD_TYPE_REAL,          /* NaN is null */
    FIELD_TYPE_NUMBER,        /* a real that is written as an integer if it is whole */
    FIELD_TYPE_JSON,          /* any value, left undecoded; NULL is null */
    FIELD_TYPE_ENUM,          /* a value's name; null or an unknown name is the count of values */
    FIELD_TYPE_COUNTS,        /* an object with an integer under the name of each enum value */
    FIELD_TYPE_OBJECT,        /* an embedded struct */
    FIELD_TYPE_LIST,          /* a LIST_OF structs */

    /* These have no key. */
    FIELD_TYPE_PRESENT, /* false if the whole object is null */
    FIELD_TYPE_SOURCE,  /* the object that was decoded */
    FIELD_TYPE_EXTRA,   /* an object whose members are added when encoding, or NULL */
};

struct json_field {
    const char *key;
    enum field_type type;
    size_t offset;
    const struct field_table *table; /* of an object or a list's items */
    const char *(*name_of)(int value);
    int value_count; /* of the enum that `name_of` names */
    bool decode_only;
    bool omit_null;
};

struct field_table {
    const struct json_field *fields;
    size_t len;
    size_t struct_size;
};

/* Rows of a table. Define FIELD_OWNER as the struct first. A row's key is its member's name unless
 * it ends in _AS. A row fails to compile if its member has another C type. Trailing arguments are
 * designated initializers, such as `.decode_only = true`. */
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FIELD_MEMBER(member) (((FIELD_OWNER *)0)->member)
#define FIELD_ROW(key_, type_, c_type, member, ...) \
    { .key = key_, .type = type_, \
      .offset = _Generic(&FIELD_MEMBER(member), c_type *: offsetof(FIELD_OWNER, member)), __VA_ARGS__ }
#define FIELD_TEXT_AS(key, member, ...) FIELD_ROW(key, FIELD_TYPE_TEXT, const char *, member, __VA_ARGS__)
#define FIELD_INT_AS(key, member, ...) FIELD_ROW(key, FIELD_TYPE_INT, int64_t, member, __VA_ARGS__)
#define FIELD_JSON_AS(key, member, ...) FIELD_ROW(key, FIELD_TYPE_JSON, json_t *, member, __VA_ARGS__)
#define FIELD_LIST_AS(key_, member, name, ...) \
    { .key = key_, .type = FIELD_TYPE_LIST, .table = &name##_fields, \
      .offset = _Generic(FIELD_MEMBER(member).items, struct name *: offsetof(FIELD_OWNER, member)), __VA_ARGS__ }
#define FIELD_TEXT(member, ...) FIELD_TEXT_AS(#member, member, __VA_ARGS__)
#define FIELD_TEXTS(member, ...) FIELD_ROW(#member, FIELD_TYPE_TEXTS, struct text_list, member, __VA_ARGS__)
#define FIELD_BOOL(member) FIELD_ROW(#member, FIELD_TYPE_BOOL, bool, member, )
#define FIELD_OPTIONAL_BOOL(member) FIELD_ROW(#member, FIELD_TYPE_OPTIONAL_BOOL, enum optional_bool, member, )
#define FIELD_INT(member, ...) FIELD_INT_AS(#member, member, __VA_ARGS__)
#define FIELD_NONZERO_INT(member, ...) FIELD_ROW(#member, FIELD_TYPE_NONZERO_INT, int64_t, member, __VA_ARGS__)
#define FIELD_OPTIONAL_INT(member, ...) FIELD_ROW(#member, FIELD_TYPE_OPTIONAL_INT, int64_t, member, __VA_ARGS__)
#define FIELD_REAL(member, ...) FIELD_ROW(#member, FIELD_TYPE_REAL, double, member, __VA_ARGS__)
#define FIELD_NUMBER(member) FIELD_ROW(#member, FIELD_TYPE_NUMBER, double, member, )
#define FIELD_JSON(member) FIELD_JSON_AS(#member, member, )
#define FIELD_ENUM(member, c_type, name_of_, count, ...) \
    FIELD_ROW(#member, FIELD_TYPE_ENUM, c_type, member, .name_of = name_of_, .value_count = count, __VA_ARGS__)
#define FIELD_COUNTS(member, name_of_, count) \
    FIELD_ROW(#member, FIELD_TYPE_COUNTS, __typeof__(int64_t[count]), member, .name_of = name_of_, .value_count = count)
#define FIELD_OBJECT(member, name) FIELD_ROW(#member, FIELD_TYPE_OBJECT, struct name, member, .table = &name##_fields)
#define FIELD_LIST(member, name, ...) FIELD_LIST_AS(#member, member, name, __VA_ARGS__)
#define FIELD_PRESENT(member) FIELD_ROW(NULL, FIELD_TYPE_PRESENT, bool, member, )
#define FIELD_SOURCE(member) FIELD_ROW(NULL, FIELD_TYPE_SOURCE, json_t *, member, )
#define FIELD_EXTRA(member) FIELD_ROW(NULL, FIELD_TYPE_EXTRA, json_t *, member, )

/* Defines `name_fields`, the table of `struct name`, from its rows. */
#define FIELD_TABLE(name, ...) \
    const struct field_table name##_fields = { \
        (const struct json_field[]){ __VA_ARGS__ }, \
        sizeof((const struct json_field[]){ __VA_ARGS__ }) / sizeof(struct json_field), sizeof(struct name) }
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

/* Sets the fields of `out` that the table lists. `object` may be NULL. Strings and JSON values are
 * borrowed from it, and lists are allocated in `arena`, which may be NULL if there are none. */
void json_fields_decode(const struct field_table *table, const json_t *object, struct arena *arena,
                        void *out);

/* Like json_fields_decode(), but leaves a field as it is if `object` lacks its key. */
void json_fields_update(const struct field_table *table, const json_t *object, struct arena *arena,
                        void *out);

/* Returns a new object, or null if the struct is not present. */
json_t *json_fields_encode(const struct field_table *table, const void *value);
