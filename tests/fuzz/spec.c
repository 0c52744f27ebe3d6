/* The input is a file, then any number of --set values, each after a NUL. Those double as the
 * words and --param values of a run without a file, and the first as a file of profiles. */
#include <assert.h>
#include <string.h>

#include "../unit/cluster_profile.h"
#include "search/constraint/check.h"
#include "search/partial_config.h"
#include "spec/inline_spec.h"
#include "spec/launch/launch.h"
#include "spec/profile.h"
#include "spec/sweep/constraint.h"
#include "spec/sweep/given_values.h"
#include "spec/sweep/repeats.h"

#define TASKS 3
#define PROFILES 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void launch(const struct spec *spec, const json_t *params, bool prepare)
{
    char *words[] = { (char *)"it's ${task}", (char *)"two\nlines", NULL };
    const struct strlist items = { words, spec->items.batch > 1 ? 2 : 1 };
    const struct launch_context context = {
        .run = "run",
        .prepare = prepare,
        .restored = true,
        .params = params,
        .items = spec->kind == SPEC_QUEUE && !prepare ? &items : NULL,
        .items_file = "items.txt",
        .checkpoint_dir = "checkpoint",
        .output_dir = "output",
        .prepared_dir = spec->has_prepare && !prepare ? "prepared" : NULL,
        .params_file = "params.json",
        .config_file = "config.yaml",
        .folder = "/folder",
    };
    AUTO(launch_free) struct launch built = { 0 };
    struct error err;
    if (launch_build(spec, &context, &built, &err) == 0)
        assert(built.argv.len > 0);
    AUTO(buf_free) struct buf path = { 0 };
    if (!prepare && spec_needs_listing(spec) &&
        launch_add_items_path(spec, &context, &path, &err) < 0)
        assert(err.kind == ERR_INVALID);
}

/* The words are taken as the arguments of `drover add`. */
static void add_trial(const struct spec *spec, struct task_source *source,
                      const struct strlist *words)
{
    AUTO(given_values_free) struct given_values given = { 0 };
    AUTO_JSON json_t *params = NULL;
    struct error err;
    if (given_values_read(spec, words, &given, &err) < 0 ||
        partial_config_complete(source, (struct partial_config){ .given = given.params }, &params,
                                &err) < 0)
        return;
    assert(!given_values_find_mismatch(&spec->searched, given.params, params));
    task_source_tell(source, &(struct trial){ .id = 1, .params = params, .is_added = true });
    repeats_put(spec, 0, params);
    launch(spec, params, false);
}

static void exercise_adding(const char *text, size_t text_len, const struct strlist *words)
{
    AUTO(spec_free) struct spec *spec = NULL;
    struct error err;
    if (spec_parse(&(struct spec_input){ "file", text, .text_len = text_len }, &spec, &err) < 0 ||
        spec->kind != SPEC_SWEEP)
        return;
    AUTO(task_source_free) struct task_source *source = task_source_new(spec, spec->seed);
    if (constraint_check(source, &spec->warnings, &err) == 0)
        add_trial(spec, source, words);
}

static void exercise(const struct spec_input *input)
{
    AUTO(spec_free) struct spec *spec = NULL;
    struct error err;
    if (spec_parse(input, &spec, &err) < 0) {
        assert(err.kind == ERR_INVALID);
        return;
    }
    AUTO_JSON json_t *none = json_object();
    if (spec->has_prepare)
        launch(spec, none, true);

    AUTO(task_source_free) struct task_source *source = task_source_new(spec, spec->seed);
    if (constraint_check(source, &spec->warnings, &err) < 0)
        return;
    int64_t cursor = 0;
    for (int i = 0; i < TASKS && task_source_remaining(source, cursor) > 0; i++) {
        AUTO_JSON json_t *params = task_source_next(source, &cursor);
        assert(constraint_allows(spec->searched.constraint, params));
        task_source_tell(source, &(struct trial){ .params = params, .inherited = true });
        if (spec->repeats.count) {
            repeats_put(spec, i % spec->repeats.count, params);
            assert(repeats_index(spec, params) == i % spec->repeats.count);
        }
        launch(spec, params, false);
    }
}

/* A profile that passed with its file's lines must pass again as the text that is stored. */
static void exercise_profiles(const char *profiles, const char *text, size_t text_len)
{
    char *built_in[] = { SPEC_LOCAL, "kube", NULL };
    const struct profile_file file = {
        "profiles", profiles, strlen(profiles), { .items = built_in, .len = 2 }
    };
    AUTO(arena_free) struct arena arena = { 0 };
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error err;
    if (profile_list(&file, &names, &err) < 0)
        strlist_add(&names, "kube");
    for (size_t i = 0; i < MIN(names.len, PROFILES); i++) {
        struct spec_profile profile;
        struct capabilities capabilities =
            i > 0 || names.len == 1 ? CLUSTER_CAPABILITIES : (struct capabilities){ 0 };
        if (profile_extract(&file, names.items[i], capabilities, &arena, &profile, &err) < 0)
            continue;
        AUTO(spec_free) struct spec *alone = NULL;
        AUTO_JSON json_t *keys = NULL;
        if (spec_parse_profile(profile, &alone, &err) < 0 ||
            profile_to_json(profile, &keys, &err) < 0)
            abort();
        exercise(&(struct spec_input){ "file", text, text_len, .profile = profile });
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    size_t text_len = strnlen(text, size);
    AUTO(strlist_free) struct strlist words = { 0 };
    for (size_t at = text_len + 1, len; at < size; at += len + 1) {
        len = strnlen(text + at, size - at);
        strlist_push(&words, xstrndup(text + at, len));
    }
    exercise(&(struct spec_input){ "file", text, text_len, .settings = &words });
    exercise_profiles(words.len > 0 ? words.items[0] : "", text, text_len);
    if (text_len == size)
        return 0;

    exercise_adding(text, text_len, &words);

    /* UTF-16 is full of NULs. */
    exercise(&(struct spec_input){ "file", text, .text_len = size });
    AUTO(buf_free) struct buf file = { 0 };
    struct error err;
    if (inline_spec_write(&words, &words, &file, &err) == 0)
        exercise(&(struct spec_input){ INLINE_LABEL, file.data, .text_len = file.len });
    return 0;
}
