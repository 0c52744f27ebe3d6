#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "platform/platform.h"
#include "platform/profiles.h"
#include "spec/profile.h"
#include "term/text_table.h"

struct profile_options {
    bool json;
};

static const struct option option_table[] = {
    CLI_JSON(profile_options),
    CLI_END,
};

/* A profile that cannot be used has an `error` in place of its `keys`. */
static json_t *describe(const char *name)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct spec_profile profile;
    json_t *keys = NULL;
    struct error err;
    bool usable = profiles_find(name, &arena, &profile, &err) == 0 &&
                  profile_to_json(profile, &keys, &err) == 0;
    return json_pack("{so sb so? so}", "name", json_text(name), "cluster",
                     platform_find(name)->capabilities.cluster_keys, "keys", keys, "error",
                     json_text(usable ? NULL : err.message));
}

static void add_cell(struct text_table *table, const char *value, const char *otherwise)
{
    text_table_add(table, value ? STYLE_PLAIN : STYLE_DIM, "%s", value ? value : otherwise);
}

static void add_row(struct text_table *table, const char *name)
{
    text_table_start_row(table);
    text_table_add(table, STYLE_BOLD, "%s", name);
    AUTO(spec_free) struct spec *spec = NULL;
    struct error err;
    if (profiles_load(name, &spec, &err) < 0) {
        terminal_print_notice(STYLE_YELLOW, "warning: ", "%s", err.message);
        text_table_add(table, STYLE_RED, "(broken)");
    } else if (spec->capabilities.cluster_keys) {
        add_cell(table, spec->cluster.context, "(current)");
        add_cell(table, spec->cluster.namespace, "(the context's)");
        add_cell(table, spec->cluster.image, "-");
    } else {
        text_table_add(table, STYLE_DIM, "(this machine)");
    }
}

static void print_table(const struct strlist *names)
{
    static const char *const headings[] = { "NAME", "CONTEXT", "NAMESPACE", "IMAGE" };
    AUTO(text_table_free) struct text_table table = { 0 };
    text_table_start_row(&table);
    for (size_t i = 0; i < ARRAY_LEN(headings); i++)
        text_table_add(&table, STYLE_DIM, "%s", headings[i]);
    for (size_t i = 0; i < names->len; i++)
        add_row(&table, names->items[i]);
    AUTO(buf_free) struct buf text = { 0 };
    text_table_render(&table, 0, 0, &text);
    terminal_write(stdout, &text);
}

static int list(const struct profile_options *options, struct error *err)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    if (profiles_list(&names, err) < 0)
        return -1;
    if (!options->json) {
        print_table(&names);
        return 0;
    }
    AUTO_JSON json_t *profiles = json_array();
    for (size_t i = 0; i < names.len; i++)
        json_array_append_new(profiles, describe(names.items[i]));
    terminal_print_json(profiles);
    return 0;
}

/* Prints YAML that can be pasted into the file of profiles. */
static void print_profile(struct spec_profile profile)
{
    AUTO(buf_free) struct buf text = { 0 };
    terminal_add(&text, STYLE_BOLD, "%s:", profile.name);
    buf_adds(&text, *profile.text ? "\n" : " {}\n");
    for (const char *line = profile.text; *line;) {
        int len = (int)strcspn(line, "\n");
        terminal_add(&text, STYLE_PLAIN, "  %.*s", len, line);
        buf_addc(&text, '\n');
        line += len + (line[len] == '\n');
    }
    terminal_write(stdout, &text);
}

static int show(const struct profile_options *options, const char *name, struct error *err)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct spec_profile profile;
    if (profiles_find(name, &arena, &profile, err) < 0)
        return -1;
    if (!options->json) {
        print_profile(profile);
        return 0;
    }
    AUTO_JSON json_t *description = describe(name);
    terminal_print_json(description);
    return 0;
}

static int profile(const struct command_line *line, struct error *err)
{
    const struct profile_options *options = line->options;
    const struct strlist *args = &line->args;
    if (args->len == 0 || (args->len == 1 && text_equal(args->items[0], "ls")))
        return list(options, err);
    if (args->len == 2 && text_equal(args->items[0], "show"))
        return show(options, args->items[1], err);
    return error_set(err, ERR_INVALID, "use `drover profile ls` or `drover profile show NAME`");
}

const struct command profile_command = {
    .name = "profile",
    .args = "[show NAME]",
    .max_args = 2,
    .summary = "list the profiles, or show one",
    .details = "Lists the profiles, as `drover profile ls` also does, or shows one of them. It\n"
               "does not contact a cluster. A profile says where `--on NAME` sends a run, and\n"
               "supplies defaults that the run's file can override.\n"
               "\n"
               "Two profiles always exist: `local` is this machine, and `kube` is the current\n"
               "context of your kubeconfig. Define others in the file that $DROVER_PROFILES\n"
               "names, by default $XDG_CONFIG_HOME/drover/profiles.yaml or else\n"
               "~/.config/drover/profiles.yaml:\n"
               "\n"
               "    gpu:\n"
               "      context: my-cluster\n"
               "      namespace: research\n"
               "      image: pytorch/pytorch\n"
               "      resources: {gpu: 1, memory: 15Gi}\n",
    .options = option_table,
    .options_size = sizeof(struct profile_options),
    .run = profile,
};
