/* What jansson lacks: exact reals, and values that it refuses. The agent does not link this. */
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

/* Where a language's literals differ from JSON's. */
struct notation {
    void (*add_string)(struct buf *out, const char *text, size_t len);
    const char *yes;
    const char *no;
    const char *nothing;
    void (*add_real)(struct buf *out, double value);
};

void json_add_as(struct buf *out, const json_t *value, const struct notation *notation);

/* json_add() into a new string, which the caller frees. */
NEVER_NULL char *json_format(const json_t *value);

/* The same with a point in every real, as in 1.0e-05, without which PyYAML reads text. */
NEVER_NULL char *json_format_for_yaml(const json_t *value);

/* A new string, with U+FFFD for each byte that is not UTF-8; null for NULL. */
json_t *json_text(const char *text);

/* A new real; null for NaN and the infinities. */
json_t *json_finite(double value);

/* The same, but an integer if the value is whole. */
json_t *json_whole_or_finite(double value);

/* A new array of json_text(). */
json_t *json_texts(const struct strlist *list);

/* Members of an object. One that is missing or of another type reads as 0, false, NULL or NaN. */
int64_t json_get_int(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);
const char *json_get_text(const json_t *object, const char *key);
double json_get_real(const json_t *object, const char *key);

/* Follows dotted keys, which hold no dots themselves. NULL if one is missing; the result is
 * borrowed. */
json_t *json_at(const json_t *object, const char *path);

/* The string there, or NULL. */
const char *json_text_at(const json_t *object, const char *path);

/* Appends the strings of an array that is a member of `object`. */
void json_get_texts(const json_t *object, const char *key, struct strlist *out);

/* Appends the strings of the array that `text` spells. */
void json_read_texts(const char *text, struct strlist *out);
