#include "coordinator/api_types/json_fields.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

/* The layout of every LIST_OF. It is copied in and out, since the pointer's real type differs. */
struct any_list {
    char *items;
    size_t len;
};

json_t *field_storage_keep(struct field_storage *storage, json_t *value)
{
    if (!value)
        return NULL;
    if (!storage->values)
        storage->values = json_array();
    json_array_append_new(storage->values, value);
    return value;
}

const char *field_storage_text(struct field_storage *storage, const char *text)
{
    return text ? arena_strdup(&storage->arena, text) : NULL;
}

struct text_list field_storage_texts(struct field_storage *storage, const struct strlist *texts)
{
    struct text_list list = { arena_alloc(&storage->arena, texts->len * sizeof(char *)),
                              texts->len };
    for (size_t i = 0; i < texts->len; i++)
        list.items[i] = field_storage_text(storage, texts->items[i]);
    return list;
}

void field_storage_free(struct field_storage *storage)
{
    arena_free(&storage->arena);
    json_decref(storage->values);
    *storage = (struct field_storage){ 0 };
}

static struct text_list decode_texts(const json_t *array, struct arena *arena)
{
    struct text_list list = { 0 };
    size_t count = json_array_size(array);
    if (count > 0)
        list.items = arena_alloc(arena, count * sizeof(char *));
    for (size_t i = 0; i < count; i++)
        if (json_is_string(json_array_get(array, i)))
            list.items[list.len++] = json_string_value(json_array_get(array, i));
    return list;
}

static int decode_enum(const struct json_field *field, const char *name)
{
    int value = 0;
    while (value < field->value_count && !text_equal(field->name_of(value), name))
        value++;
    return value;
}

static void decode_list(const struct field_table *table, const json_t *array, struct arena *arena,
                        void *out)
{
    struct any_list list = { .len = json_array_size(array) };
    if (list.len > 0)
        list.items = arena_alloc(arena, list.len * table->struct_size);
    for (size_t i = 0; i < list.len; i++)
        json_fields_decode(table, json_array_get(array, i), arena,
                           list.items + i * table->struct_size);
    memcpy(out, &list, sizeof(list));
}

/* For a field without a key, `value` is the whole object. */
static void decode_field(const struct json_field *field, const json_t *value, struct arena *arena,
                         void *out)
{
    switch (field->type) {
    case FIELD_TYPE_TEXT:
        *(const char **)out = json_string_value(value);
        break;
    case FIELD_TYPE_TEXTS:
        *(struct text_list *)out = decode_texts(value, arena);
        break;
    case FIELD_TYPE_BOOL:
        *(bool *)out = json_is_true(value);
        break;
    case FIELD_TYPE_OPTIONAL_BOOL:
        *(enum optional_bool *)out = json_is_true(value)    ? OPTIONAL_TRUE
                                     : json_is_false(value) ? OPTIONAL_FALSE
                                                            : OPTIONAL_NULL;
        break;
    case FIELD_TYPE_INT:
    case FIELD_TYPE_NONZERO_INT:
        *(int64_t *)out = json_integer_value(value);
        break;
    case FIELD_TYPE_OPTIONAL_INT:
        *(int64_t *)out = json_is_integer(value) ? json_integer_value(value) : NULL_INT;
        break;
    case FIELD_TYPE_REAL:
    case FIELD_TYPE_NUMBER:
        *(double *)out = json_is_number(value) ? json_number_value(value) : NAN;
        break;
    case FIELD_TYPE_JSON:
    case FIELD_TYPE_SOURCE:
        *(json_t **)out = json_is_null(value) ? NULL : (json_t *)value;
        break;
    case FIELD_TYPE_ENUM:
        *(int *)out = decode_enum(field, json_string_value(value));
        break;
    case FIELD_TYPE_COUNTS:
        for (int i = 0; i < field->value_count; i++)
            ((int64_t *)out)[i] = json_get_int(value, field->name_of(i));
        break;
    case FIELD_TYPE_OBJECT:
        json_fields_decode(field->table, value, arena, out);
        break;
    case FIELD_TYPE_LIST:
        decode_list(field->table, value, arena, out);
        break;
    case FIELD_TYPE_PRESENT:
        *(bool *)out = json_is_object(value);
        break;
    case FIELD_TYPE_EXTRA:
        *(json_t **)out = NULL;
        break;
    }
}

void json_fields_decode(const struct field_table *table, const json_t *object, struct arena *arena,
                        void *out)
{
    for (const struct json_field *field = table->fields; field < table->fields + table->len;
         field++)
        decode_field(field, field->key ? json_object_get(object, field->key) : object, arena,
                     (char *)out + field->offset);
}

void json_fields_update(const struct field_table *table, const json_t *object, struct arena *arena,
                        void *out)
{
    for (const struct json_field *field = table->fields; field < table->fields + table->len;
         field++) {
        const json_t *value = field->key ? json_object_get(object, field->key) : NULL;
        if (value)
            decode_field(field, value, arena, (char *)out + field->offset);
    }
}

static json_t *encode_texts(const struct text_list *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->len; i++)
        json_array_append_new(array, json_text(list->items[i]));
    return array;
}

static json_t *encode_counts(const struct json_field *field, const int64_t *counts)
{
    json_t *object = json_object();
    for (int i = 0; i < field->value_count; i++)
        json_object_set_new(object, field->name_of(i), json_integer(counts[i]));
    return object;
}

static json_t *encode_list(const struct field_table *table, const void *value)
{
    struct any_list list;
    memcpy(&list, value, sizeof(list));
    json_t *array = json_array();
    for (size_t i = 0; i < list.len; i++)
        json_array_append_new(array,
                              json_fields_encode(table, list.items + i * table->struct_size));
    return array;
}

static json_t *encode_int(int64_t value, int64_t null_value)
{
    return value == null_value ? json_null() : json_integer(value);
}

/* Returns a new reference, or NULL for a field without a key. */
static json_t *encode_field(const struct json_field *field, const void *value)
{
    switch (field->type) {
    case FIELD_TYPE_TEXT:
        return json_text(*(const char *const *)value);
    case FIELD_TYPE_TEXTS:
        return encode_texts(value);
    case FIELD_TYPE_BOOL:
        return json_boolean(*(const bool *)value);
    case FIELD_TYPE_OPTIONAL_BOOL: {
        enum optional_bool flag = *(const enum optional_bool *)value;
        return flag == OPTIONAL_NULL ? json_null() : json_boolean(flag == OPTIONAL_TRUE);
    }
    case FIELD_TYPE_INT:
        return json_integer(*(const int64_t *)value);
    case FIELD_TYPE_NONZERO_INT:
        return encode_int(*(const int64_t *)value, 0);
    case FIELD_TYPE_OPTIONAL_INT:
        return encode_int(*(const int64_t *)value, NULL_INT);
    case FIELD_TYPE_REAL:
        return json_finite(*(const double *)value);
    case FIELD_TYPE_NUMBER:
        return json_whole_or_finite(*(const double *)value);
    case FIELD_TYPE_JSON:
        return *(json_t *const *)value ? json_incref(*(json_t *const *)value) : json_null();
    case FIELD_TYPE_ENUM: {
        int index = *(const int *)value;
        return json_text(index < field->value_count ? field->name_of(index) : NULL);
    }
    case FIELD_TYPE_COUNTS:
        return encode_counts(field, value);
    case FIELD_TYPE_OBJECT:
        return json_fields_encode(field->table, value);
    case FIELD_TYPE_LIST:
        return encode_list(field->table, value);
    case FIELD_TYPE_PRESENT:
    case FIELD_TYPE_SOURCE:
    case FIELD_TYPE_EXTRA:
        break;
    }
    return NULL;
}

json_t *json_fields_encode(const struct field_table *table, const void *value)
{
    AUTO_JSON json_t *object = json_object();
    for (const struct json_field *field = table->fields; field < table->fields + table->len;
         field++) {
        const void *member = (const char *)value + field->offset;
        if (field->type == FIELD_TYPE_PRESENT && !*(const bool *)member)
            return json_null();
        if (field->type == FIELD_TYPE_EXTRA)
            json_object_update(object, *(json_t *const *)member);
        json_t *encoded = field->decode_only ? NULL : encode_field(field, member);
        if (encoded && !(field->omit_null && json_is_null(encoded)))
            json_object_set_new_nocheck(object, field->key, encoded);
    }
    return STEAL(object);
}
