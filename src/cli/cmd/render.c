#include "base/text.h"
#include "cli/command.h"
#include "cli/option_groups.h"
#include "client/image_build/image_build.h"
#include "client/submit/project_facts.h"
#include "home/home.h"
#include "platform/platform.h"

struct render_options {
    struct run_request_options request;
    const char *name;
    const char *project;
    bool take_over;
    bool json;
};

static const struct option option_table[] = {
    CLI_TEXT("on", "PROFILE", render_options, request.profile,
             "render for this profile, and push to its `registry`"),
    CLI_TEXT("name", "NAME", render_options, name,
             "name the run; applying this file's manifests again updates it"),
    CLI_TEXT("project", "NAME", render_options, project,
             "name the project, so that any copy of it updates the run without git"),
    CLI_FLAG(0, "take-over", render_options, take_over,
             "update the run of this name even if another project rendered it"),
    CLI_OVERRIDES(render_options),
    CLI_JSON(render_options),
    CLI_END,
};

/* A file that needs a build but has no `build` key gets `build: {}`. */
static int read_request(const struct render_options *options, struct run_request *run_request,
                        struct error *err)
{
    if (run_request_read(&options->request, run_request, err) < 0)
        return -1;
    const struct spec *spec = run_request->spec;
    const struct render_ops *ops = platform_find(spec->profile)->render;
    if (!ops)
        return error_set(err, ERR_INVALID, "manifests are for a cluster; add --on PROFILE");
    if (!text_is_utf8(run_request->submission.text.data, run_request->submission.text.len))
        return error_set(err, ERR_INVALID,
                         "%s is not UTF-8, which a manifest needs; save it as that",
                         run_request->submission.label);
    if (spec->build.wanted || ops->can_skip_build(spec))
        return 0;
    strlist_add(&run_request->submission.settings, "build={}");
    struct spec *built;
    if (platform_parse_submission(&run_request->submission, &built, err) < 0)
        return -1;
    spec_free(run_request->spec);
    run_request->spec = built;
    return 0;
}

static int render(const struct command_line *line, struct error *err)
{
    struct render_options *options = line->options;
    options->request.file = command_line_arg(line, 0);
    AUTO(run_request_free) struct run_request run_request = { 0 };
    if (read_request(options, &run_request, err) < 0)
        return -1;
    const struct render_ops *ops = platform_find(run_request.spec->profile)->render;
    AUTO_FREE char *name = options->name
                               ? xstrdup(options->name)
                               : home_slug(run_request_title(&options->request, &run_request));
    AUTO_JSON json_t *project = NULL;
    if (ops->check_name(name, err) < 0 ||
        project_facts_gather(&run_request, options->project, &project, err) < 0 ||
        image_build_if_wanted(&run_request, err) < 0)
        return -1;
    return ops->print(&(struct render_request){ name, &run_request.submission, run_request.spec,
                                                project, options->take_over, options->json },
                      err);
}

const struct command render_command = {
    .name = "render",
    .args = "FILE",
    .min_args = 1,
    .max_args = 1,
    .summary = "print a run as Kubernetes manifests",
    .details = "Builds and pushes the file's image, and prints the run as Kubernetes manifests\n"
               "for kubectl, Argo CD or Pulumi to apply. It prints no secret, and the names of\n"
               "the objects depend only on the run's name, whoever renders it. If you have a\n"
               "kubeconfig, it asks the cluster who you are, whether the name is free and which\n"
               "pods it admits, and changes nothing there. A service with a fixed number of\n"
               "replicas becomes only a Namespace, a Deployment and a Service.\n"
               "\n"
               "    drover render sweep.yaml --on gpu | kubectl apply -f -\n"
               "    drover status sweep --on gpu\n",
    .options = option_table,
    .options_size = sizeof(struct render_options),
    .run = render,
};
