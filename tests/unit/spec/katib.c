#include "fixture.h"

#include "base/text.h"
#include "spec/convert.h"

#define EXPERIMENT                                                                                 \
    "apiVersion: kubeflow.org/v1beta1\n"                                                           \
    "kind: Experiment\n"                                                                           \
    "metadata: {name: pets}\n"                                                                     \
    "spec:\n"                                                                                      \
    "  objective: {type: maximize, objectiveMetricName: acc, goal: 0.9}\n"                         \
    "  algorithm: {algorithmName: tpe}\n"                                                          \
    "  maxTrialCount: 12\n"                                                                        \
    "  parameters:\n"                                                                              \
    "  - {name: lr, parameterType: double, feasibleSpace: {min: '0.1', max: '0.5'}}\n"             \
    "  trialTemplate:\n"                                                                           \
    "    trialParameters: [{name: rate, reference: lr}]\n"                                         \
    "    trialSpec:\n"                                                                             \
    "      apiVersion: batch/v1\n"                                                                 \
    "      kind: Job\n"                                                                            \
    "      spec: {template: {spec: {restartPolicy: Never, containers: [\n"                         \
    "        {name: main, image: pets, command: [train, '--lr=${trialParameters.rate}']}]}}}\n"

#define COUNT "maxTrialCount: 12"
#define RANGE "double, feasibleSpace: {min: '0.1', max: '0.5'}"
#define WORD "'--lr=${trialParameters.rate}'"
#define MAX_BOUND "'0.5'"
#define IMAGE "image: pets"
#define HYPERBAND(resource)                                                                        \
    "hyperband, algorithmSettings: [{name: r_l, value: '9'}, {name: resource_name, "               \
    "value: " resource "}]}"
#define FILE_COLLECTOR(keys)                                                                       \
    "metricsCollectorSpec: {collector: {kind: File}, source: {fileSystemPath: {" keys "}}}"

/* The Experiment with one text put in place of another, and a part of what that should give. */
struct edit {
    const char *old, *new;
    const char *part;
};

static char *apply(struct edit edit)
{
    const char *text = EXPERIMENT;
    const char *at = strstr(text, edit.old);
    assert_non_null(at);
    return xasprintf("%.*s%s%s", (int)(at - text), text, edit.new, at + strlen(edit.old));
}

/* Returns the native file with each run of blanks as one space, and then the warnings. */
static char *convert(const char *text)
{
    AUTO(buf_free) struct buf native = { 0 };
    AUTO(strlist_free) struct strlist warnings = { 0 };
    bool translated;
    struct spec_input input = { .label = "f.yaml", .text = text, .text_len = strlen(text) };
    assert_ok(convert_file(&input, &native, &translated, &warnings, &err));
    assert_true(translated);
    spec_free(parse_on(KUBE("{}"), native.data, NULL));

    struct buf out = { 0 };
    for (char *rest = native.data, *word; (word = strsep(&rest, " \n"));)
        if (*word)
            buf_addf(&out, "%s ", word);
    for (size_t i = 0; i < warnings.len; i++)
        buf_adds(&out, warnings.items[i]);
    return buf_steal(&out);
}

TEST(an_experiment_is_a_sweep)
{
    AUTO(spec_free) struct spec *spec = parse_on(KUBE("{}"), EXPERIMENT, "parallel=5");
    assert_string_equal(spec->name, "pets");
    assert_string_equal(spec->cluster.image, "pets");
    assert_true(spec->method == METHOD_TPE && spec->run_cap == 12 && spec->parallel == 5);
    assert_true(spec->metric.maximize && spec->metric.target == 0.9);
    assert_false(spec->wandb);
}

TEST(each_part_becomes_its_nearest_key)
{
    static const struct edit edits[] = {
        { COUNT, COUNT, "parallel: 3" },
        { COUNT, "maxFailedTrialCount: 2", "failures: 2" },
        { COUNT, "earlyStopping: {algorithmName: medianstop}", "type: median" },
        { "goal: 0.9", "metricStrategies: [{name: acc, value: latest}]", "summary: last" },
        { "tpe}", "cmaes}", "cmaes: drover lacks this algorithm" },
        { "tpe}", "tpe, algorithmSettings: [{name: random_state, value: '7'}]}", "seed: 7" },
        { RANGE, "int, feasibleSpace: {min: '1', max: '5'}", "int_uniform" },
        { RANGE, "int, feasibleSpace: {min: '1', max: '5', step: '2'}", "- 1 - 3 - 5 p" },
        { RANGE, "double, feasibleSpace: {min: '1', max: '2'}", "min: 1.0" },
        { RANGE, "double, feasibleSpace: {min: '1', max: '9', distribution: logUniform}",
          "log_uniform_values" },
        { RANGE, "discrete, feasibleSpace: {list: ['8', '0.10']}", "- 8 - \"0.10\"" },
        { WORD, "'--lr ${trialParameters.rate}'", "- sh - -c - train --lr ${lr}" },
        { "image: pets", "image: pets, env: [{name: A, value: b}]", "A: b" },
        { "image: pets", "image: pets, resources: {limits: {nvidia.com/gpu: 2}}", "gpu: 2" },
        { "restartPolicy: Never", "nodeSelector: {disk: fast}", "disk: fast" },
        { COUNT, "metricsCollectorSpec: {collector: {kind: File}}", "/var/log/katib/metrics.log" },
        { COUNT, "maxFailedTrialCount: 0", "failures: 1" },
        { COUNT, "earlyStopping: {algorithmName: other}", "and uses medianstop" },
        { COUNT,
          "metricsCollectorSpec: {source: {filter: {metricsFormat: ['(a)=(1)', '(b)=(2)']}}}",
          "(?:(a)=(1))|(?:(b)=(2))" },
        { "tpe}", "tpe, algorithmSettings: [{name: gamma, value: '1'}]}", "no setting gamma" },
        { "tpe}", HYPERBAND("lr"), "type: hyperband max_iter: 9 s: 2 parameters: lr: value: 9" },
        { MAX_BOUND, "'0.1'", "lr: value: 0.1" },
        { MAX_BOUND, "'0.5', step: '0.1'", "q_uniform q: 0.1 min: 0.1 max: 0.5" },
        { MAX_BOUND, "'0.5', step: '0.15'", "- 0.1 - 0.25 - 0.4 p" },
        { MAX_BOUND, "'0.7', distribution: normal", "normal mu: 0.4 sigma: 0.1 " },
        { MAX_BOUND, "'1', distribution: logNormal", "log_normal mu: -1.15129" },
        { "reference: lr", "reference: '${trialSpec.Kind}'", "--lr=Job" },
        { "reference: lr", "reference: '${trialSpec.Namespace}'", "--lr=default" },
        { IMAGE, IMAGE ", livenessProbe: {}", "livenessProbe: is ignored" },
        { IMAGE, IMAGE ", workingDir: /app", "workdir: /app" },
        { IMAGE, IMAGE ", resources: {limits: {amd.com/gpu: 1, ephemeral-storage: 1Gi}}",
          "gpu_resource: amd.com/gpu gpu: 1 disk: 1Gi" },
        { IMAGE, IMAGE ", resources: {limits: {cpu: 2}, requests: {cpu: 1}}", "requests: cpu: 1" },
        { "restartPolicy: Never", "imagePullSecrets: [{name: key}]", "pull_secrets: - key" },
        { "restartPolicy: Never", "activeDeadlineSeconds: 60", "timeout: 60" },
    };
    for (size_t i = 0; i < ARRAY_LEN(edits); i++) {
        AUTO_FREE char *text = apply(edits[i]);
        AUTO_FREE char *native = convert(text);
        assert_contains(native, edits[i].part);
    }
}

TEST(what_cannot_run_is_refused_by_name_at_its_place)
{
    static const struct edit edits[] = {
        { "tpe}", "pbt}", "f.yaml:6:30: spec.algorithm.algorithmName: drover has no population" },
        { "tpe}", "darts}", "(NAS)" },
        { COUNT, "nasConfig: {}", "(NAS)" },
        { "kind: Job", "kind: PyTorchJob", "not PyTorchJob" },
        { "kind: Experiment", "kind: Deployment", "a Kubernetes Deployment is not" },
        { "v1beta1", "v1alpha3", "kubeflow.org/v1beta1" },
        { COUNT, "maxTrailCount: 1", "did you mean \"maxTrialCount" },
        { COUNT, "maxTrialCount: many", "f.yaml:7:18" },
        { COUNT, "metricsCollectorSpec: {collector: {kind: TensorFlowEvent}}", "TensorFlowEvent" },
        { "reference: lr", "reference: rl", "neither one of `parameters`" },
        { "name: rate,", "name: pace,", "is not declared" },
        { "max: '0.5'", "max: '0.05'", "is above max" },
        { "tpe}", "grid}", "a grid needs a `step`" },
        { "image: pets", "image: '${trialParameters.rate}'", "one pod runs many trials" },
        { "command:", "args:", "has no `command`" },
        { MAX_BOUND, "'0.5', step: '0.000007'",
          "feasibleSpace: has over 10000 steps; use a larger" },
        { MAX_BOUND, "'0.5', step: '0'", "step: expected a step above 0" },
        { MAX_BOUND, "big",
          "f.yaml:9:72: spec.parameters[0].feasibleSpace.max: expected a number" },
        { MAX_BOUND, "'0.5', distribution: beta", "distribution: expected uniform, logUniform," },
        { "'0.1'", "'0', distribution: logUniform",
          "min: expected more than 0, for a logarithmic" },
        { "double", "int", "min: 0.1 is not an int; round it" },
        { "double", "float", "parameterType: expected int, double, discrete or categorical" },
        { RANGE, "categorical, feasibleSpace: {list: a}", "list: expected a list, such as" },
        { RANGE, "double", "f.yaml:9:5: spec.parameters[0]: has no `feasibleSpace`; add it" },
        { RANGE, "double, feasibleSpace: 1", "feasibleSpace: expected a map" },
        { "tpe}", "hyperband}",
          "spec.algorithm: hyperband needs the settings resource_name and r_l" },
        { "tpe}", HYPERBAND("epochs"), "value: there is no parameter epochs; name one of" },
        { "goal: 0.9", "metricStrategies: [{name: acc, value: min}]", "use max or latest" },
        { COUNT, "metricsCollectorSpec: {source: {filter: {metricsFormat: a}}}",
          "metricsFormat: expected a list of regular expressions" },
        { COUNT, FILE_COLLECTOR("path: log"), "path: expected the absolute path of a file" },
        { COUNT, FILE_COLLECTOR("format: CSV"), "format: expected TEXT or JSON" },
        { IMAGE, IMAGE ", args: a", "args: expected a list of words" },
        { IMAGE, IMAGE ", env: a", "env: expected a list of maps, each with a `name`" },
        { IMAGE, IMAGE ", env: [{name: A}, {name: A}]", "env[1].name: A is in this list twice" },
        { IMAGE, IMAGE ", resources: {limits: {cpu: '${trialParameters.rate}'}}",
          "cpu: one pod runs many trials, so its resources cannot vary" },
        { WORD "]", "-c, 'f($(A))'], env: [{name: A, valueFrom: {}}]",
          "command[2]: only the pod knows the value" },
        { "{template:", "{parallelism: 2, template:",
          "parallelism: drover runs a trial in one pod" },
        { "trialSpec:", "primaryContainerName: other\n    trialSpec:", "no container named other" },
        { "reference: lr", "reference: '${trialSpec.Labels[a]}'",
          "nor a field that the trial has" },
        { "restartPolicy: Never", "imagePullSecrets: a",
          "imagePullSecrets: expected a list of maps" },
    };
    for (size_t i = 0; i < ARRAY_LEN(edits); i++) {
        AUTO_FREE char *text = apply(edits[i]);
        assert_refused(text, NULL, edits[i].part);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_experiment_is_a_sweep),
        cmocka_unit_test(each_part_becomes_its_nearest_key),
        cmocka_unit_test(what_cannot_run_is_refused_by_name_at_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
