/* Parses text as the file f.yaml. `setting` is one --set, or NULL. */
#pragma once

#include "../cluster_profile.h"
#include "../unit.h"

#include "base/json.h"
#include "spec/spec.h"

#define LOCAL ((struct spec_profile){ 0 })

static inline int try_parse_on(struct spec_profile profile, const char *text, size_t len,
                               const char *setting, struct spec **out, struct error *err)
{
    AUTO(strlist_free) struct strlist settings = { 0 };
    if (setting)
        strlist_add(&settings, setting);
    return spec_parse(&(struct spec_input){ "f.yaml", text, len, &settings, .profile = profile },
                      out, err);
}

static inline int try_parse(const char *text, size_t len, const char *setting, struct spec **out,
                            struct error *err)
{
    return try_parse_on(LOCAL, text, len, setting, out, err);
}

static inline struct spec *parse_on(struct spec_profile profile, const char *text,
                                    const char *setting)
{
    struct spec *spec = NULL;
    assert_ok(try_parse_on(profile, text, strlen(text), setting, &spec, &err));
    return spec;
}

static inline struct spec *parse_with(const char *text, const char *setting)
{
    return parse_on(LOCAL, text, setting);
}

static inline struct spec *parse(const char *text)
{
    return parse_with(text, NULL);
}

/* An input, and what it should give. */
struct example {
    const char *input;
    const char *output;
};

static inline void assert_refused_on(struct spec_profile profile, const char *text,
                                     const char *setting, const char *message)
{
    AUTO(spec_free) struct spec *spec = NULL;
    struct error err = { 0 };
    if (try_parse_on(profile, text, strlen(text), setting, &spec, &err) == 0)
        fail_msg("accepted %.200s, which should give \"%s\"", setting ? setting : text, message);
    assert_int_equal(err.kind, ERR_INVALID);
    assert_contains(err.message, message);
}

static inline void assert_refused(const char *text, const char *setting, const char *message)
{
    assert_refused_on(LOCAL, text, setting, message);
}

/* Puts `before` in front of each input. */
static inline void assert_all_refused(const char *before, const struct example *examples,
                                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *text = xasprintf("%s%s", before, examples[i].input);
        assert_refused(text, NULL, examples[i].output);
    }
}

static inline void assert_json(const json_t *value, const char *expected)
{
    AUTO_FREE char *text = json_format(value);
    assert_string_equal(text, expected);
}

/* `joined` has a | between items. */
static inline void assert_items(const struct strlist *list, const char *joined)
{
    AUTO(buf_free) struct buf text = { 0 };
    for (size_t i = 0; i < list->len; i++)
        buf_addf(&text, "%s%s", i > 0 ? "|" : "", list->items[i]);
    assert_string_equal(buf_str(&text), joined);
}
