/* A platform is a place where runs execute, such as this machine or a Kubernetes cluster. It is one
 * constant table, and platforms.c lists the tables. Code outside a platform's folder uses only this
 * table and the capabilities, and never asks which platform it has. */
#pragma once

#include "platform/backend.h"
#include "platform/coordinator_host.h"
#include "platform/run_handle.h"
#include "platform/volume_session.h"
#include "spec/spec.h"

struct setup_request {
    const struct spec *profile;
    bool print_only; /* print what would be created, and create nothing */
    bool as_json;
};

struct render_request {
    const char *name;
    const struct submission *submission;
    const struct spec *spec; /* the parsed `submission` */
    const json_t *project;   /* as platform/project_identity.h describes it */
    bool takes_over;         /* the manifests may update another project's run of this name */
    bool as_json;
};

/* The platform's part of `drover render`. */
struct render_ops {
    /* True if the manifests can run the file's `image` as it is, so that nothing must be built. */
    bool (*can_skip_build)(const struct spec *spec);

    /* ERR_INVALID if a rendered run cannot have this name. */
    int (*check_name)(const char *name, struct error *err);

    /* Prints the manifests on stdout, and advice on stderr. */
    int (*print)(const struct render_request *request, struct error *err);
};

struct platform {
    const char *name; /* also the name of its built-in profile, as in `--on kube` */
    bool is_default;  /* it runs the profiles that are not named after a platform */
    struct capabilities capabilities;

    /* Where runs live, as the CLI sees them, and how their coordinators are hosted. A platform that
     * only starts workers elsewhere takes home_folder_runs and coordinator_process_mode. */
    const struct run_locator *runs;
    const struct coordinator_mode *coordinator;

    /* See backend_check(), which the CLI calls, and backend_open(), which the coordinator calls.
     * The config's host is one that this platform's `coordinator` opened. */
    int (*check)(const struct backend_config *config, struct capacity *capacity,
                 struct strlist *warnings, struct error *err);
    int (*open_backend)(const struct backend_config *config, struct strlist *warnings,
                        struct backend **out, struct error *err);

    /* The rest is optional. */

    /* Appends the checks of `drover doctor` (see doctor_checks.h), and changes nothing. */
    void (*doctor)(const struct spec *profile, json_t *checks);

    /* Each appends lines for `drover plan`: what check() found, and how a service is reached. */
    void (*describe_check)(const struct spec *spec, int64_t fits_now, struct buf *out);
    void (*describe_serving)(const struct spec *spec, struct buf *out);

    /* Checks that the session's volume can be reached, starts a volume helper for it, and calls
     * volume_session_run(). If the profile does not declare the volume, that is a bare `claim`. */
    int (*serve_volume)(struct volume_session *session, bool is_declared, struct error *err);

    /* Does `drover setup` and prints the outcome. `*is_complete` is false after a refusal. */
    int (*setup)(const struct setup_request *request, bool *is_complete, struct error *err);

    /* Sets the variables that give one task of this spec its GPUs on this machine. They stay locked
     * until this process has ended, with the programs that it executes and starts. It adds a
     * sentence to `notes` if the machine has too few, and is ERR_CONFLICT if runs hold them. */
    int (*lend_gpus)(const struct spec *spec, struct strlist *environment, struct strlist *notes,
                     struct error *err);

    const struct render_ops *render;
};

/* Every platform of this program, followed by NULL. One is named SPEC_LOCAL, and exactly one is the
 * default. */
extern const struct platform *const platforms[];

/* The platform that runs a profile: the one of that name, or else the default. NULL and "" mean
 * SPEC_LOCAL. */
NEVER_NULL const struct platform *platform_find(const char *profile);

/* The locator of the run that has this folder under DROVER_HOME. */
NEVER_NULL const struct run_locator *platform_find_locator(const char *run_dir);

/* The mode that the NULL-terminated arguments of this program ask for, or NULL. */
const struct coordinator_mode *platform_find_coordinator_mode(char *const *args);

/* spec_parse_submission() with the capabilities of the submission's platform. */
MUST_CHECK int platform_parse_submission(const struct submission *submission, struct spec **out,
                                         struct error *err);
