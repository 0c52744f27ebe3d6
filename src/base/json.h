/* Helpers on top of jansson: exact formatting of reals, constructors for values that jansson
 * rejects, and typed getters. The agent does not link this file. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/strlist.h"

DEFINE_AUTO(json_t, json_decref)
#define AUTO_JSON AUTO(json_decref)

/* Adds `value` on one line, spaced as Python's json.dumps() spaces it. Reals take their shortest
 * exact form and stay reals (1.0), and control characters are escaped. */
void json_add(struct buf *out, const json_t *value);

/* How a language such as Python spells its literals, for json_add_as(). */
struct json_notation {
    void (*add_string)(struct buf *out, const char *text, size_t len);
    const char *true_text;
    const char *false_text;
    const char *null_text;
    void (*add_real)(struct buf *out, double value);
};

void json_add_as(struct buf *out, const json_t *value, const struct json_notation *notation);

/* Returns the output of json_add() as a string, which the caller frees. */
NEVER_NULL char *json_format(const json_t *value);

/* Like json_format(), but every real has a decimal point, as in 1.0e-05. Without one, PyYAML
 * reads the value as a string. */
NEVER_NULL char *json_format_for_yaml(const json_t *value);

/* Returns a new string with U+FFFD in place of each invalid byte, or JSON null for NULL. */
json_t *json_text(const char *text);

/* Returns a new string with the time in UTC, in RFC 3339. */
json_t *json_time(int64_t wall_ms);

/* Returns a new real, or JSON null for NaN and the infinities. */
json_t *json_finite(double value);

/* Like json_finite(), but returns an integer if the value is whole. */
json_t *json_whole_or_finite(double value);

/* Returns a new array with the json_text() of each item. */
json_t *json_texts(const struct strlist *list);

/* Typed getters for an object's members. A member that is missing or has another type reads as
 * 0, false, NULL or NaN. */
int64_t json_get_int(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);
const char *json_get_text(const json_t *object, const char *key);
double json_get_real(const json_t *object, const char *key);

/* Returns the borrowed value at a path such as "metadata.name", or NULL if a key is missing.
 * Keys that contain a dot cannot be reached. */
json_t *json_at(const json_t *object, const char *path);

/* Like json_at(), but returns the string at the path, or NULL. */
const char *json_text_at(const json_t *object, const char *path);

/* Appends the strings in the array `object[key]`. */
void json_get_texts(const json_t *object, const char *key, struct strlist *out);

/* Parses `text` as a JSON array and appends its strings. Invalid JSON appends nothing. */
void json_read_texts(const char *text, struct strlist *out);
