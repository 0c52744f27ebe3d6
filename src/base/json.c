#include "base/json.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"

static void add_string(struct buf *out, const char *text, size_t len)
{
    buf_addc(out, '"');
    size_t plain_from = 0;
    for (size_t at = 0, size; at < len; at += size) {
        uint32_t c = 0xfffd;
        size = text_decode(text + at, len - at, &c);
        if (size > 0 && c != '"' && c != '\\' && !text_is_control(c))
            continue;
        buf_add(out, text + plain_from, at - plain_from);
        size = MAX(size, 1);
        plain_from = at + size;
        if (c == '"' || c == '\\')
            buf_addf(out, "\\%c", (char)c);
        else if (c == '\n')
            buf_adds(out, "\\n");
        else if (c == '\t')
            buf_adds(out, "\\t");
        else
            buf_addf(out, "\\u%04x", (unsigned)c);
    }
    buf_add(out, text + plain_from, len - plain_from);
    buf_addc(out, '"');
}

static void add_object(struct buf *out, const json_t *object, const struct json_notation *notation)
{
    const char *separator = "";
    const char *key;
    json_t *member;
    buf_addc(out, '{');
    json_object_foreach ((json_t *)object, key, member) {
        buf_adds(out, separator);
        notation->add_string(out, key, strlen(key));
        buf_adds(out, ": ");
        json_add_as(out, member, notation);
        separator = ", ";
    }
    buf_addc(out, '}');
}

static void add_array(struct buf *out, const json_t *array, const struct json_notation *notation)
{
    buf_addc(out, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        buf_adds(out, i > 0 ? ", " : "");
        json_add_as(out, json_array_get(array, i), notation);
    }
    buf_addc(out, ']');
}

void json_add_as(struct buf *out, const json_t *value, const struct json_notation *notation)
{
    switch (value ? json_typeof(value) : JSON_NULL) {
    case JSON_OBJECT:
        add_object(out, value, notation);
        break;
    case JSON_ARRAY:
        add_array(out, value, notation);
        break;
    case JSON_STRING:
        notation->add_string(out, json_string_value(value), json_string_length(value));
        break;
    case JSON_INTEGER:
        buf_addf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        break;
    case JSON_REAL:
        notation->add_real(out, json_real_value(value));
        break;
    case JSON_TRUE:
        buf_adds(out, notation->true_text);
        break;
    case JSON_FALSE:
        buf_adds(out, notation->false_text);
        break;
    case JSON_NULL:
        buf_adds(out, notation->null_text);
        break;
    }
}

void json_add(struct buf *out, const json_t *value)
{
    static const struct json_notation json = { add_string, "true", "false", "null",
                                               number_add_real };
    json_add_as(out, value, &json);
}

char *json_format(const json_t *value)
{
    struct buf text = { 0 };
    json_add(&text, value);
    return buf_steal(&text);
}

static void add_real_with_point(struct buf *out, double value)
{
    AUTO(buf_free) struct buf text = { 0 };
    number_add_real(&text, value);
    int digits = (int)strcspn(text.data, "e");
    buf_addf(out, "%.*s%s%s", digits, text.data, strchr(text.data, '.') ? "" : ".0",
             text.data + digits);
}

char *json_format_for_yaml(const json_t *value)
{
    static const struct json_notation json = { add_string, "true", "false", "null",
                                               add_real_with_point };
    struct buf text = { 0 };
    json_add_as(&text, value, &json);
    return buf_steal(&text);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    AUTO(buf_free) struct buf valid = { 0 };
    size_t len = strlen(text);
    for (size_t at = 0, size; at < len; at += MAX(size, 1)) {
        uint32_t code_point;
        size = text_decode(text + at, len - at, &code_point);
        if (size > 0)
            buf_add(&valid, text + at, size);
        else
            buf_adds(&valid, "\xef\xbf\xbd");
    }
    return json_string(buf_str(&valid));
}

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_whole_or_finite(double value)
{
    bool is_whole = fabs(value) < 0x1p53 && value == floor(value);
    return is_whole ? json_integer((json_int_t)value) : json_finite(value);
}

json_t *json_texts(const struct strlist *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->len; i++)
        json_array_append_new(array, json_text(list->items[i]));
    return array;
}

int64_t json_get_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool json_get_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

double json_get_real(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

void json_get_texts(const json_t *object, const char *key, struct strlist *out)
{
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text)
            strlist_add(out, text);
    }
}

json_t *json_at(const json_t *object, const char *path)
{
    for (;; path++) {
        size_t len = strcspn(path, ".");
        json_t *member = json_object_getn(object, path, len);
        path += len;
        if (!*path)
            return member;
        object = member;
    }
}

const char *json_text_at(const json_t *object, const char *path)
{
    return json_string_value(json_at(object, path));
}

void json_read_texts(const char *text, struct strlist *out)
{
    AUTO_JSON json_t *holder = json_pack("{so?}", "list", json_loads(text, 0, NULL));
    json_get_texts(holder, "list", out);
}

json_t *json_time(int64_t wall_ms)
{
    time_t time = wall_ms / SECOND_MS;
    struct tm parts;
    char text[64];
    size_t len = strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&time, &parts));
    return json_sprintf("%.*s.%03dZ", (int)len, text, (int)(wall_ms % SECOND_MS));
}
