#include "spec/spec.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "spec/config/config.h"
#include "spec/document_layers.h"
#include "spec/keys.h"
#include "spec/keys/build.h"
#include "spec/keys/finish.h"
#include "spec/keys/gang.h"
#include "spec/keys/gpu_request.h"
#include "spec/keys/pod_override.h"
#include "spec/keys/queue.h"
#include "spec/keys/scaling.h"
#include "spec/keys/service.h"
#include "spec/launch/command_parse.h"
#include "spec/launch/original_spelling.h"
#include "spec/launch/template.h"
#include "spec/sweep/lints.h"
#include "spec/sweep/sweep_rules.h"
#include "wire/submission.h"

#define DEFAULT_RETRIES 2
#define DEFAULT_GPU_RESOURCE "nvidia.com/gpu"
#define DEFAULT_STORAGE_BYTES (10 * GIB)
#define DEFAULT_STORAGE_PATH "runs"

static struct spec *spec_new(const char *profile, struct capabilities capabilities)
{
    struct spec *spec = xmalloc(sizeof(*spec));
    *spec = (struct spec){
        .capabilities = capabilities,
        .items.batch = 1,
        .retries = DEFAULT_RETRIES,
        .autoscale = { .min = 1,
                       .tolerance = 0.1,
                       .up_after_ms = 3 * SECOND_MS,
                       .down_after_ms = 5 * MINUTE_MS,
                       .warm_up_ms = 10 * SECOND_MS,
                       .wake_timeout_ms = 15 * MINUTE_MS },
        .serve = { .type = "ClusterIP", .drain_ms = 30 * SECOND_MS },
        .resources = { .gpus = -1, .tasks_per_gpu = 1, .gpu_resource = DEFAULT_GPU_RESOURCE },
        .stopping = { .eta = 3, .strict = true, .min_trials = 3 },
        .storage.path = DEFAULT_STORAGE_PATH,
        .cluster.storage_bytes = DEFAULT_STORAGE_BYTES,
    };
    spec->profile = profile && *profile ? arena_strdup(&spec->arena, profile) : SPEC_LOCAL;
    return spec;
}

static int derive_fields(struct spec *spec, const struct spec_input *input, struct error *err)
{
    const struct node *isolate = node_find(spec->document, "isolate");
    if (isolate && !spec->isolate && spec->outputs.len > 0)
        return node_error(err, isolate,
                          "`outputs` are taken from a private copy; remove one of the two");
    if (!isolate)
        spec->isolate =
            spec->outputs.len > 0 || (spec->space.len > 0 && !input->in_place_by_default);
    spec->kind = spec->space.len > 0 ? SPEC_SWEEP : SPEC_JOB;
    if (node_find(spec->document, "items"))
        spec->kind = SPEC_QUEUE;
    if (node_find(spec->document, "serve"))
        spec->kind = SPEC_SERVICE;
    spec->has_prepare = spec->prepare != NULL;
    spec->has_seed = node_find(spec->document, "seed") != NULL;
    spec->metric.has_target = node_find(spec->document, "metric.target") != NULL;
    spec->metric.from_file = spec->metric_file != NULL;
    spec->metric.file_is_log = spec->metric_file && spec->metric.pattern;
    return 0;
}

static int check_workdir(const struct spec *spec, struct error *err)
{
    if (!spec_image_workdir(spec))
        return 0;
    if (strstr(spec->cluster.workdir, "${"))
        return spec_refuse(spec, "workdir", err,
                           "placeholders are not filled in here; write the path out");
    if (spec->items_path && spec->items_path->parts->kind == TEMPLATE_PART_TEXT &&
        *spec->items_path->parts->text != '/')
        return spec_refuse(spec, "items", err,
                           "with `workdir` your folder is not sent; give an absolute path, or one "
                           "in a volume");
    return 0;
}

static void warn_of_unused_gpu_type(struct spec *spec)
{
    if (spec->capabilities.cluster_keys && spec->resources.gpu_types.len > 0 &&
        spec->resources.gpus < 0)
        node_warn(&spec->warnings, node_find(spec->document, "resources.gpu_type"),
                  "has no effect, since no GPU is asked for; set resources.gpu");
}

static void warn_of_replaced_affinity(struct spec *spec)
{
    const struct spec_resources *asked = &spec->resources;
    bool needs_affinity = asked->gpu_types.len > 0 || asked->spot != SPOT_UNSET;
    if (spec->capabilities.cluster_keys && needs_affinity &&
        pod_replaces_node_affinity(spec->cluster.pod))
        node_warn(&spec->warnings, node_find(spec->document, "pod"),
                  "its node affinity replaces the one for `resources.gpu_type` and "
                  "`resources.spot`, so those no longer hold; a `nodeSelector` would add to them");
}

int spec_parse(const struct spec_input *input, struct spec **out, struct error *err)
{
    AUTO(spec_free) struct spec *spec = spec_new(input->profile.name, input->profile.capabilities);
    if (document_layers_load(spec, input, err) < 0 || service_reject_unusable_keys(spec, err) < 0)
        return -1;
    spec->python_spelling = input->python_spelling;
    value_spelling_record(spec);
    if (keys_read(spec, err) < 0)
        return -1;
    gpu_request_resolve(spec);
    if (derive_fields(spec, input, err) < 0 || command_resolve(spec, err) < 0 ||
        service_resolve(spec, err) < 0 || gang_resolve(spec, err) < 0 ||
        scaling_resolve(spec, err) < 0 || queue_resolve(spec, err) < 0 ||
        sweep_rules_resolve(spec, err) < 0 || finish_resolve(spec, err) < 0 ||
        check_workdir(spec, err) < 0 || build_resolve(spec, input->built_image, err) < 0 ||
        config_resolve(spec, input->config, err) < 0)
        return -1;
    lints_warn(spec);
    warn_of_unused_gpu_type(spec);
    warn_of_replaced_affinity(spec);
    *out = STEAL(spec);
    return 0;
}

int spec_parse_submission(const struct submission *submission, struct capabilities capabilities,
                          struct spec **out, struct error *err)
{
    struct spec_input input = { submission->label,
                                submission->text.data,
                                submission->text.len,
                                &submission->settings,
                                { submission->profile, submission->profile_text, capabilities },
                                submission->image,
                                submission->in_place_by_default,
                                submission->python_spelling,
                                submission->config };
    return spec_parse(&input, out, err);
}

int spec_parse_profile(struct spec_profile profile, struct spec **out, struct error *err)
{
    AUTO(spec_free) struct spec *spec = spec_new(profile.name, profile.capabilities);
    spec->is_profile_only = true;
    if (document_layers_load_profile(spec, profile.text, err) < 0 || keys_read(spec, err) < 0)
        return -1;
    *out = STEAL(spec);
    return 0;
}

int spec_check_profile(const struct node *profile, struct capabilities capabilities,
                       struct error *err)
{
    AUTO(spec_free) struct spec *spec = spec_new(profile->key, capabilities);
    spec->is_profile_only = true;
    spec->document = profile;
    return document_layers_check_profile(spec, profile, err) < 0 ? -1 : keys_read(spec, err);
}

void spec_free(struct spec *spec)
{
    if (!spec)
        return;
    space_free(&spec->space);
    strlist_free(&spec->items.list);
    strlist_free(&spec->outputs);
    strlist_free(&spec->secrets);
    strlist_free(&spec->preload);
    strlist_free(&spec->resources.gpu_types);
    strlist_free(&spec->resources.limits);
    strlist_free(&spec->finish.resources.gpu_types);
    strlist_free(&spec->finish.resources.limits);
    strlist_free(&spec->cluster.pull_secrets);
    strlist_free(&spec->cluster.quota);
    strlist_free(&spec->cluster.default_limits);
    json_decref(spec->cluster.pod);
    json_decref(spec->cluster.coordinator_pod);
    json_decref(spec->try_first);
    json_decref(spec->spellings);
    strlist_free(&spec->variables);
    strlist_free(&spec->warnings);
    arena_free(&spec->arena);
    free(spec);
}

struct spec spec_of_finish(const struct spec *spec)
{
    struct spec job = *spec;
    job.is_finish = true;
    job.kind = SPEC_JOB;
    job.command = spec->finish.command;
    job.script = spec->finish.script;
    job.timeout_ms = spec->finish.timeout_ms;
    job.resources = spec->finish.resources;

    job.finish = (struct spec_finish){ 0 };
    job.items = (struct spec_items){ .batch = 1 };
    job.metric = (struct spec_metric){ 0 };
    job.objectives.len = 0;
    job.require = NULL;
    job.resume_args = job.metric_file = job.items_path = NULL;
    job.outputs = job.preload = (struct strlist){ 0 };
    job.parallel = job.nodes = job.autoscale.max = 0;
    job.launcher = LAUNCHER_NONE;
    return job;
}

const char *spec_kind_name(enum spec_kind kind)
{
    static const char *const names[] = { [SPEC_JOB] = "job",
                                         [SPEC_SWEEP] = "sweep",
                                         [SPEC_QUEUE] = "queue",
                                         [SPEC_SERVICE] = "service" };
    return names[kind];
}

void spec_add_location(const struct spec *spec, const char *key, struct buf *out)
{
    const struct node *own = spec->is_finish ? node_find(spec->document, "finish") : NULL;
    const struct node *node = own ? node_find(own, key) : NULL;
    node = node ? node : node_find(spec->document, key);
    if (node)
        node_add_location(out, node, node->location);
    else
        buf_addf(out, "%s: %s", spec->document->location.origin, key);
}

__attribute__((format(printf, 3, 0))) static char *
format_with_location(const struct spec *spec, const char *key, const char *format, va_list args)
{
    struct buf message = { 0 };
    spec_add_location(spec, key, &message);
    buf_adds(&message, ": ");
    buf_vaddf(&message, format, args);
    return buf_steal(&message);
}

void spec_record_refusal(const struct spec *spec, const char *key, struct error *err,
                         const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = format_with_location(spec, key, format, args);
    va_end(args);
    error_record(err, ERR_INVALID, "%s", message);
}

void spec_warn(const struct spec *spec, const char *key, struct strlist *warnings,
               const char *format, ...)
{
    va_list args;
    va_start(args, format);
    strlist_push(warnings, format_with_location(spec, key, format, args));
    va_end(args);
}
