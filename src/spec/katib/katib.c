#include "spec/katib/katib.h"

#include "spec/katib/translation.h"

#define API_VERSION "kubeflow.org/v1beta1"
#define TEMPLATE_KEYS                                                                              \
    "trialSpec trialParameters primaryContainerName configMap retain primaryPodLabels "            \
    "successCondition failureCondition"
#define SPEC_KEYS                                                                                  \
    "objective algorithm parameters trialTemplate parallelTrialCount maxTrialCount "               \
    "maxFailedTrialCount earlyStopping metricsCollectorSpec resumePolicy nasConfig"

bool katib_recognizes(const struct node *file)
{
    const struct node *kind = node_find(file, "kind");
    return kind && (text_equal(kind->text, "Experiment") ||
                    (node_find(file, "apiVersion") && node_find(file, "metadata")));
}

static int check_experiment(struct translation *translation, struct error *err)
{
    const struct node *experiment = translation->input.experiment;
    const struct node *kind;
    const struct node *version;
    if (katib_require_text(experiment, "kind", &kind, err) < 0)
        return -1;
    if (!text_equal(kind->text, "Experiment"))
        return node_error(err, kind,
                          "a Kubernetes %.64s is not a run's file, though a Katib Experiment is; "
                          "write one with `image` and `command`",
                          kind->text);
    if (katib_require_text(experiment, "apiVersion", &version, err) < 0)
        return -1;
    if (!text_equal(version->text, API_VERSION))
        return expected(err, version, "the version of Katib's that drover reads, " API_VERSION);
    if (katib_check_map(experiment, "apiVersion kind metadata spec status", err) < 0 ||
        katib_require(experiment, "spec", &translation->spec, err) < 0 ||
        katib_check_map(translation->spec, SPEC_KEYS, err) < 0)
        return -1;
    const struct node *nas = node_find(translation->spec, "nasConfig");
    if (nas)
        return node_key_error(err, nas, KATIB_NO_NAS);
    return 0;
}

static int find_container(struct translation *translation, const struct node *template,
                          struct error *err)
{
    const struct node *containers;
    if (katib_require(translation->job, "spec.template.spec.containers", &containers, err) < 0 ||
        katib_check_named(containers, NULL, err) < 0)
        return -1;
    if (containers->len == 1 && !node_find(template, "primaryContainerName")) {
        translation->container = containers->first;
        return 0;
    }
    const struct node *name;
    if (katib_require_text(template, "primaryContainerName", &name, err) < 0)
        return -1;
    translation->container = katib_find_named(containers, name->text);
    if (!translation->container)
        return node_error(err, name, "the Job has no container named %.64s; name one that it has",
                          name->text);
    return 0;
}

static int find_trial(struct translation *translation, struct error *err)
{
    const struct node *template;
    const struct node *kind;
    if (katib_require(translation->spec, "trialTemplate", &template, err) < 0 ||
        katib_check_map(template, TEMPLATE_KEYS, err) < 0)
        return -1;
    const struct node *config_map = node_find(template, "configMap");
    if (config_map)
        return node_key_error(err, config_map,
                              "drover reads no template from a ConfigMap; paste its Job here, as "
                              "`trialSpec`");
    if (katib_require(template, "trialSpec", &translation->job, err) < 0 ||
        katib_require_text(translation->job, "kind", &kind, err) < 0)
        return -1;
    if (!text_equal(kind->text, "Job"))
        return node_error(err, kind,
                          "drover runs only trials that are a Job, not %.64s; if one pod can do "
                          "the work, put its template in a Job",
                          kind->text);
    return find_container(translation, template, err);
}

/* People read the result of `convert`, so it starts with what runs. */
static void sort_keys(struct node *file)
{
    static const char *const order[] = {
        "name",   "command",         "env",          "method",   "metric",   "run_cap", "seed",
        "budget", "early_terminate", "parameters",   "parallel", "retries",  "timeout", "resources",
        "image",  "workdir",         "pull_secrets", "pod",      "profiles",
    };
    for (size_t i = 0; i < ARRAY_LEN(order); i++) {
        struct node *member = node_member(file, order[i]);
        if (member) {
            node_replace(member, NULL);
            node_append(file, member);
        }
    }
}

int katib_translate(const struct katib_input *input, struct node **out, struct error *err)
{
    struct translation translation = {
        .input = *input,
        .arena = input->arena,
        .file = node_new(input->arena, NODE_MAP, input->experiment->location),
    };
    if (check_experiment(&translation, err) < 0 || find_trial(&translation, err) < 0 ||
        katib_read_search(&translation, err) < 0 || katib_read_parameters(&translation, err) < 0 ||
        katib_read_collector(&translation, err) < 0 || katib_read_bindings(&translation, err) < 0 ||
        katib_read_command(&translation, err) < 0 || katib_read_pod(&translation, err) < 0)
        return -1;
    katib_place_metrics_file(&translation);
    const struct node *name = node_find(input->experiment, "metadata.name");
    if (name && name->text)
        katib_add_text(&translation, translation.file, "name", name, name->text);
    sort_keys(translation.file);
    *out = translation.file;
    return 0;
}

void katib_warn_of_differences(const struct katib_input *input, const struct node *document,
                               bool uses_containers)
{
    const struct node *namespace = node_find(input->experiment, "metadata.namespace");
    const struct node *image = node_find(document, "image");
    if (uses_containers && namespace && !text_equal(namespace->text, input->namespace))
        node_warn(input->warnings, namespace, "is not used: trials run in %s%.64s",
                  input->namespace
                      ? "the profile's namespace, "
                      : "the namespace of your kubectl context, unless a profile has a `namespace`",
                  input->namespace ? input->namespace : "");
    if (!uses_containers && image)
        node_warn(input->warnings, image,
                  "a local run uses no image, so the command runs in this file's folder and its "
                  "code must be on this machine; to use the image, add --on kube");
}
