#include "engine/packing/trial_features.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/sha256.h"

/* Sizes are often proportional to a number, or to its square. A small one, such as a learning rate,
 * hardly counts, because the feature is the logarithm of one more than the number. */
#define NUMBER_SCALE 0.7

/* A fixed overhead hides the effect of a number's small values, so the effect may curve upward. */
#define CURVE_SCALE 0.12

#define CHOICE_SCALE 0.7

/* Returns MAX_FEATURES if the table has no room. */
static size_t find_or_add(struct feature_table *table, const char *path, const char *detail,
                          double origin)
{
    struct sha256 hash = { 0 };
    sha256_add_text(&hash, path);
    sha256_add_text(&hash, detail);
    struct digest digest = sha256_finish(&hash);
    int64_t key;
    memcpy(&key, &digest, sizeof(key));

    size_t index = 0;
    while (index < table->len && table->keys[index] != key)
        index++;
    if (index == table->len && index < MAX_FEATURES) {
        table->keys[index] = key;
        table->origins[table->len++] = origin;
    }
    return index;
}

static void set(struct trial_features *features, size_t index, double value)
{
    if (index < MAX_FEATURES)
        features->values[index] = value;
}

static void add_number(struct feature_table *table, const char *path, double number,
                       struct trial_features *features)
{
    double size = log1p(fabs(number));
    size_t index = find_or_add(table, path, "number", size);
    double distance = index < MAX_FEATURES ? size - table->origins[index] : 0;
    set(features, index, NUMBER_SCALE * distance);
    if (fabs(distance) > 1)
        set(features, find_or_add(table, path, "curve", 0),
            CURVE_SCALE * (distance * distance - 1));
}

static void add_value(struct feature_table *table, const char *path, json_t *value,
                      struct trial_features *features)
{
    const char *name;
    json_t *member;
    if (json_is_object(value)) {
        json_object_foreach (value, name, member) {
            AUTO_FREE char *inner = xasprintf("%s.%s", path, name);
            add_value(table, inner, member, features);
        }
    } else if (json_is_number(value)) {
        add_number(table, path, json_number_value(value), features);
    } else {
        AUTO_FREE char *choice = json_format(value);
        set(features, find_or_add(table, path, choice, 0), CHOICE_SCALE);
    }
}

struct trial_features trial_features_read(struct feature_table *table, const char *params)
{
    struct trial_features features = { 0 };
    AUTO_JSON json_t *object = json_loads(params, 0, NULL);
    if (object)
        add_value(table, "", object, &features);
    return features;
}

void feature_table_code(struct codec *codec, struct feature_table *table)
{
    table->len = (size_t)codec_choice(codec, (int)table->len, MAX_FEATURES + 1);
    for (size_t i = 0; i < table->len; i++) {
        codec_int(codec, &table->keys[i]);
        codec_real(codec, &table->origins[i]);
    }
}
