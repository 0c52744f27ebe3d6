#include "client/tensorboard/trial_name.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "client/results/flat_params.h"
#include "spec/launch/launch.h"

#define MAX_PART_BYTES 40

/* A real that is longer than this was drawn and not typed, so a few digits are enough. */
#define MAX_EXACT_BYTES 10

static bool is_safe(uint32_t character)
{
    return character < 0x80 ? isalnum((int)character) || strchr("+-._", (int)character)
                            : !text_is_control(character);
}

/* A long text loses its start, since paths and dotted names differ at their ends. */
static void add_part(struct buf *out, const char *text)
{
    size_t len = strlen(text);
    for (size_t at = 0, size; at < len; at += MAX(size, 1)) {
        uint32_t character;
        size = text_decode(text + at, len - at, &character);
        if (len - at > MAX_PART_BYTES)
            continue;
        if (size > 0 && is_safe(character))
            buf_add(out, text + at, size);
        else
            buf_addc(out, '_');
    }
}

static void add_value(struct buf *out, const json_t *value)
{
    AUTO(buf_free) struct buf text = { 0 };
    launch_add_value(&text, value);
    if (json_is_real(value) && text.len > MAX_EXACT_BYTES)
        buf_addf(out, "%.4g", json_real_value(value));
    else
        add_part(out, buf_str(&text));
}

static bool is_fixed(const struct space *space, const char *name, const json_t *value)
{
    const struct parameter *parameter = space_find(space, name);
    return parameter && !parameter->is_group && domain_grid_size(&parameter->domain) == 1 &&
           (!text_equal(parameter->name, name) || domain_allows(&parameter->domain, value));
}

char *trial_name_new(const struct space *space, int64_t task, const struct task_inputs *inputs)
{
    struct buf name = { 0 };
    buf_addf(&name, "%" PRId64, task);
    char separator = '_';
    const char *item =
        inputs->item ? inputs->item : json_string_value(json_array_get(inputs->items, 0));
    if (item) {
        buf_addc(&name, separator);
        add_part(&name, item);
        separator = ',';
    }
    AUTO_JSON json_t *params = flat_params_new(inputs->params);
    const char *key;
    json_t *value;
    json_object_foreach (params, key, value) {
        if (is_fixed(space, key, value))
            continue;
        size_t len = name.len;
        buf_addc(&name, separator);
        add_part(&name, key);
        buf_addc(&name, '=');
        add_value(&name, value);
        separator = ',';
        if (name.len > TRIAL_NAME_MAX_BYTES) {
            buf_set_len(&name, len);
            break;
        }
    }
    return buf_steal(&name);
}
