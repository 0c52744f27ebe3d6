#include "cli/command.h"
#include "platform/platform.h"
#include "platform/profiles.h"

struct setup_options {
    const char *on;
    bool print;
    bool json;
};

static const struct option option_table[] = {
    CLI_TEXT("on", "PROFILE", setup_options, on, "name the profile here instead of as an argument"),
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
    .details = "Creates or updates the profile's namespace, a ResourceQuota from its `quota`,\n"
               "and a LimitRange from its `default_limits`. It also creates a service account\n"
               "for coordinators, so that users with only the `edit` role can start runs. The\n"
               "quota, the limits and the account are all named drover. For each volume that has\n"
               "both `claim` and `nfs`, it creates the claim and a PersistentVolume for the\n"
               "export.\n"
               "\n"
               "It deletes nothing, and you can repeat it at any time. You do not need it to\n"
               "start runs if you have the `admin` role in a namespace.\n"
               "\n"
               "Only a cluster administrator can create all of these objects. For other users,\n"
               "it creates those that it can, names the rest, and exits with 1. --print prints\n"
               "the objects for an administrator to apply, without contacting the cluster:\n"
               "\n"
               "    drover setup --on gpu --print >setup.yaml\n"
               "    kubectl apply -f setup.yaml\n",
    .options = option_table,
    .options_size = sizeof(struct setup_options),
    .run = setup,
};
