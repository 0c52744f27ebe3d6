#include "cli/command.h"
#include "platform/kubernetes/backend.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/provision/namespace_setup.h"
#include "platform/profiles.h"
#include "term/text_table.h"
#include "term/yaml_writer.h"

struct setup_options {
    const char *on;
    bool print;
    bool json;
};

static const struct option option_table[] = {
    CLI_TEXT("on", "PROFILE", setup_options, on, "the profile, in place of the argument"),
    CLI_FLAG(0, "print", setup_options, print, "print the objects as YAML, and create nothing"),
    CLI_JSON(setup_options),
    CLI_END,
};

static int load_profile(const struct command_line *line, struct spec **out, struct error *err)
{
    const struct setup_options *options = line->options;
    if (line->args.len + (options->on != NULL) != 1)
        return error_set(err, ERR_INVALID,
                         "name one profile, as in `drover setup --on kube`; `drover profile` lists "
                         "them");
    if (profiles_load(options->on ? options->on : line->args.items[0], out, err) < 0)
        return -1;
    if (!(*out)->on_cluster)
        return error_set(err, ERR_INVALID,
                         "this machine needs no setup; name a cluster's profile, such as kube");
    return 0;
}

/* The kubeconfig is read only if the profile leaves the namespace to it. */
static int print_objects(const struct setup_options *options, const struct spec *spec,
                         struct error *err)
{
    AUTO(kube_close) struct kube *kube = NULL;
    if (!spec->cluster.namespace && kubernetes_connect(spec, &kube, err) < 0)
        return error_wrap(err, "find a namespace, since the profile sets no `namespace`");
    AUTO_JSON json_t *objects = namespace_setup_objects(spec, kube ? kube_target(kube)->namespace
                                                                   : spec->cluster.namespace);
    yaml_writer_print_objects(objects, options->json);
    return 0;
}

static void add_outcome(json_t *outcomes, const json_t *object, const char *result,
                        const char *reason)
{
    json_array_append_new(outcomes, json_pack("{sO sO ss so}", "kind", json_at(object, "kind"),
                                              "name", json_at(object, "metadata.name"), "result",
                                              result, "reason", json_text(reason)));
}

/* A refusal concerns one object, and so is only its outcome. */
static int lay_object(struct kube *kube, const json_t *object, json_t *outcomes, struct error *err)
{
    static const char *const words[] = {
        [LAID_CREATED] = "created",
        [LAID_UPDATED] = "updated",
        [LAID_UNCHANGED] = "unchanged",
    };
    enum laid laid;
    if (json_get_text(pod_merge_find(outcomes, "kind", kube_role_bindings.name), "reason"))
        add_outcome(outcomes, object, "skipped", "it is of no use without its RoleBinding");
    else if (namespace_setup_lay(kube, object, &laid, err) == 0)
        add_outcome(outcomes, object, words[laid], NULL);
    else if (err->kind != ERR_TRANSIENT && err->kind != ERR_SYSTEM)
        add_outcome(outcomes, object, "refused", err->message);
    else
        return -1;
    return 0;
}

static void print_outcomes(const struct kube_target *place, const json_t *outcomes)
{
    AUTO(text_table_free) struct text_table table = { 0 };
    for (size_t i = 0; i < json_array_size(outcomes); i++) {
        const json_t *outcome = json_array_get(outcomes, i);
        const char *reason = json_get_text(outcome, "reason");
        text_table_start_row(&table);
        text_table_add(&table, reason ? STYLE_RED : STYLE_GREEN, "%s",
                       json_get_text(outcome, "result"));
        text_table_add(&table, STYLE_PLAIN, "%s %s%s%s", json_get_text(outcome, "kind"),
                       json_get_text(outcome, "name"), reason ? ": " : "", reason ? reason : "");
    }
    AUTO(buf_free) struct buf text = { 0 };
    terminal_add(&text, STYLE_PLAIN, "In the namespace %s at %s:", place->namespace, place->server);
    buf_addc(&text, '\n');
    text_table_render(&table, 2, 0, &text);
    terminal_write(stdout, &text);
}

static int lay_objects(const struct setup_options *options, const struct spec *spec,
                       struct error *err)
{
    AUTO(kube_close) struct kube *kube = NULL;
    if (kubernetes_connect(spec, &kube, err) < 0)
        return -1;
    const struct kube_target *place = kube_target(kube);
    AUTO_JSON json_t *objects = namespace_setup_objects(spec, place->namespace);
    AUTO_JSON json_t *outcomes = json_array();
    size_t undone = 0;
    for (size_t i = 0; i < json_array_size(objects); i++) {
        if (lay_object(kube, json_array_get(objects, i), outcomes, err) < 0)
            return -1;
        undone += json_get_text(json_array_get(outcomes, i), "reason") != NULL;
    }
    AUTO_JSON json_t *report =
        json_pack("{so sO}", "namespace", json_text(place->namespace), "objects", outcomes);
    if (options->json)
        terminal_print_json(report);
    else
        print_outcomes(place, outcomes);
    if (undone == 0)
        return 0;
    terminal_say(STYLE_RED, "drover: ",
                 "%zu of %zu objects could not be set up; have an administrator `kubectl apply` "
                 "what `drover setup --on %s --print` gives",
                 undone, json_array_size(objects), spec->profile);
    return EXIT_FAILED;
}

static int setup(const struct command_line *line, struct error *err)
{
    const struct setup_options *options = line->options;
    AUTO(spec_free) struct spec *spec = NULL;
    if (load_profile(line, &spec, err) < 0)
        return -1;
    return options->print ? print_objects(options, spec, err) : lay_objects(options, spec, err);
}

const struct command setup_command = {
    .name = "setup",
    .args = "[PROFILE]",
    .max_args = 1,
    .summary = "prepare a cluster's namespace as a profile describes it",
    .details =
        "Creates or updates the profile's namespace, a ResourceQuota from its `quota`, a\n"
        "LimitRange from its `default_limits`, and an account for coordinators, with which\n"
        "users who have only the `edit` role can run. All but the namespace are named\n"
        "drover. For each of its `volumes` that has both `claim` and `nfs`, it makes that\n"
        "claim and a PersistentVolume for the export. It deletes nothing, and may be run\n"
        "again at any time. A run needs none of this if you have the `admin` role in a\n"
        "namespace.\n"
        "\n"
        "It takes a cluster administrator. With fewer rights it does what it may, names the\n"
        "rest, and exits with 1. --print gives the objects to hand to an administrator, and\n"
        "contacts no cluster:\n"
        "\n"
        "    drover setup --on gpu --print >setup.yaml\n"
        "    kubectl apply -f setup.yaml\n",
    .options = option_table,
    .options_size = sizeof(struct setup_options),
    .run = setup,
};
