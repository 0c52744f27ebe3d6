#include "cli/command.h"
#include "platform/platform.h"
#include "platform/profiles.h"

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
    if (!platform_find((*out)->profile)->setup)
        return error_set(err, ERR_INVALID,
                         "this machine needs no setup; name a cluster's profile, such as kube");
    return 0;
}

static int setup(const struct command_line *line, struct error *err)
{
    const struct setup_options *options = line->options;
    AUTO(spec_free) struct spec *spec = NULL;
    if (load_profile(line, &spec, err) < 0)
        return -1;
    struct setup_request request = { spec, options->print, options->json };
    bool is_complete;
    if (platform_find(spec->profile)->setup(&request, &is_complete, err) < 0)
        return -1;
    return is_complete ? 0 : EXIT_FAILED;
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
        "It needs a cluster administrator. For anyone else it does what it can, names the\n"
        "rest, and exits with 1. --print gives the objects to hand to an administrator, and\n"
        "contacts no cluster:\n"
        "\n"
        "    drover setup --on gpu --print >setup.yaml\n"
        "    kubectl apply -f setup.yaml\n",
    .options = option_table,
    .options_size = sizeof(struct setup_options),
    .run = setup,
};
