#include "coordinator/loaded_revision.h"

#include <math.h>

#include "base/text.h"
#include "engine/persist.h"
#include "platform/interpreter_record.h"
#include "platform/platform.h"
#include "search/constraint/check.h"
#include "search/trial_standing.h"
#include "spec/keys/finish.h"
#include "spec/launch/launch.h"
#include "spec/sweep/objectives.h"
#include "spec/sweep/repeats.h"
#include "yaml/node.h"

int revision_open(struct revision_record *record, struct revision **out, struct error *err)
{
    AUTO(revision_free) struct revision *revision = xcalloc(1, sizeof(*revision));
    revision->record = *record;
    *record = (struct revision_record){ 0 };

    struct submission *submission = &revision->submission;
    struct codec codec = { .in = { revision->record.submission.data,
                                   revision->record.submission.len } };
    submission_code(&codec, submission);
    if (codec.failed)
        return error_set(err, ERR_SYSTEM, "the run's file is damaged");
    if (platform_parse_submission(submission, &revision->spec, err) < 0)
        return -1;
    if (revision->record.images)
        json_read_texts(revision->record.images, &revision->images);
    if (revision->record.threads)
        json_read_texts(revision->record.threads, &revision->threads);
    if (objectives_new_metric_rules(revision->spec, &revision->metric, err) < 0)
        return -1;
    *out = STEAL(revision);
    return 0;
}

int revision_load(struct store *store, int64_t id, struct revision **out, struct error *err)
{
    AUTO(revision_record_free) struct revision_record record = { 0 };
    return store_get(store, QUERY_REVISION, id, &record, err) < 0
               ? -1
               : revision_open(&record, out, err);
}

void revision_free(struct revision *revision)
{
    if (!revision || revision->holders-- > 0)
        return;
    stopper_free(revision->stopper);
    task_source_free(revision->source);
    metric_rules_free(revision->metric);
    spec_free(revision->spec);
    json_decref(revision->provenance);
    strlist_free(&revision->images);
    strlist_free(&revision->threads);
    submission_free(&revision->submission);
    revision_record_free(&revision->record);
    free(revision);
}

json_t *revision_parse_provenance(const struct submission *submission)
{
    AUTO_JSON json_t *parsed = json_loads(submission->provenance, 0, NULL);
    return json_is_object(parsed) ? STEAL(parsed) : json_object();
}

const json_t *revision_provenance(struct revision *revision)
{
    if (!revision->provenance)
        revision->provenance = revision_parse_provenance(&revision->submission);
    return revision->provenance;
}

json_t *revision_describe(struct revision *revision)
{
    const json_t *provenance = revision_provenance(revision);
    const char *code = revision->submission.code_digest;
    return json_pack("{so sO? sO? so}", "code", json_text(*code ? code : NULL), "git",
                     json_object_get(provenance, "git"), "interpreter",
                     json_at(provenance, "interpreter.path"), "images",
                     json_texts(&revision->images));
}

static bool is_grid(const struct spec *spec)
{
    return spec->kind == SPEC_SWEEP && spec->method == METHOD_GRID;
}

int64_t revision_tell_warm_start(const struct submission *submission, const struct spec *spec,
                                 struct task_source *source)
{
    AUTO_JSON json_t *trials = json_loads(submission->warm_start, 0, NULL);
    for (size_t i = 0; i < json_array_size(trials) && task_source_needs_trials(source); i++) {
        const json_t *entry = json_array_get(trials, i);
        struct trial trial = { -1 - (int64_t)i, json_object_get(entry, "params"), TRIAL_SCORED,
                               .value = json_get_real(entry, "value") };
        struct standing standing = standing_of(spec, json_object_get(entry, "measures"));
        trial_set_standing(&trial, spec, &standing);
        if (json_is_object(trial.params) && isfinite(trial.value))
            task_source_tell(source, &trial);
    }
    return (int64_t)json_array_size(trials);
}

int revision_apply(struct revision *revision, struct engine *engine, struct store *store,
                   struct error *err)
{
    revision->source = task_source_new(revision->spec, engine->run.seed);
    if (constraint_check(revision->source, NULL, err) < 0)
        return -1;
    revision->stopper = stopper_new(revision->spec);
    engine->rules.spec = revision->spec;
    engine->rules.metric = revision->metric;
    engine->rules.source = revision->source;
    engine->rules.stopper = revision->stopper;
    revision_tell_warm_start(&revision->submission, revision->spec, revision->source);
    return persist_replay_trials(engine, store, err);
}

static bool matches_keys_of(const struct spec *spec, const struct spec *other)
{
    static const char *const ignored_keys[] = { "parallel", "autoscale",  "max_parallel",
                                                "retries",  "prometheus", "name",
                                                "run_cap",  "method",     "description" };
    for (const struct node *member = other->document->first; member; member = member->next) {
        bool matters = true;
        for (size_t i = 0; i < ARRAY_LEN(ignored_keys); i++)
            matters = matters && !text_equal(member->key, ignored_keys[i]);
        if (matters && !node_equal(member, node_member(spec->document, member->key)))
            return false;
    }
    return true;
}

bool revision_changes_code(struct revision *current, struct revision *next)
{
    return !text_equal(current->spec->cluster.image, next->spec->cluster.image) ||
           !text_equal(current->submission.code_digest, next->submission.code_digest) ||
           !text_equal(current->spec->config.text, next->spec->config.text) ||
           !text_equal(current->submission.folder, next->submission.folder) ||
           interpreter_differs(json_object_get(revision_provenance(current), "interpreter"),
                               json_object_get(revision_provenance(next), "interpreter"), NULL,
                               NULL);
}

bool revision_changes_replicas(struct revision *current, struct revision *next)
{
    /* Only a replica that was started for it reports whether it has had clients. */
    bool starts_to_sleep = spec_may_sleep(next->spec) && !spec_may_sleep(current->spec);
    return starts_to_sleep || revision_changes_code(current, next) ||
           !matches_keys_of(current->spec, next->spec) ||
           !matches_keys_of(next->spec, current->spec);
}

bool revision_changes_scores(const struct revision *current, const struct revision *next)
{
    const struct spec *from = current->spec;
    const struct spec *to = next->spec;
    return !standing_has_same_rules(from, to) || !text_equal(from->metric.step, to->metric.step) ||
           !text_equal(from->metric.pattern, to->metric.pattern) ||
           from->metric.use_last != to->metric.use_last ||
           from->metric.from_file != to->metric.from_file ||
           !node_equal(node_find(from->document, "early_terminate"),
                       node_find(to->document, "early_terminate"));
}

/* To compare two commands, every secret and variable must be set, though to no particular value. */
static void add_dummy_values(const struct spec *spec, struct strlist *environment)
{
    for (size_t i = 0; i < spec->secrets.len; i++)
        strlist_addf(environment, "%s=$%s", spec->secrets.items[i], spec->secrets.items[i]);
    for (size_t i = 0; i < spec->variables.len; i++)
        strlist_addf(environment, "%s=$%s", spec->variables.items[i], spec->variables.items[i]);
}

static bool same_prepare(const struct spec *a, const struct spec *b)
{
    AUTO_JSON json_t *params = json_object();
    AUTO(strlist_free) struct strlist environment = { 0 };
    add_dummy_values(a, &environment);
    add_dummy_values(b, &environment);
    struct launch_context context = launch_preview(a, "", PREPARE_TASK, params, &environment);
    context.prepare = true;
    AUTO(launch_free) struct launch first = { 0 };
    AUTO(launch_free) struct launch second = { 0 };
    struct error err;
    if (!a->has_prepare || !b->has_prepare || launch_build(a, &context, &first, &err) < 0 ||
        launch_build(b, &context, &second, &err) < 0 || first.argv.len != second.argv.len)
        return false;
    for (size_t i = 0; i < first.argv.len; i++)
        if (!text_equal(first.argv.items[i], second.argv.items[i]))
            return false;
    return true;
}

static bool same_code(struct revision *a, struct revision *b)
{
    const char *first = json_get_text(revision_provenance(a), "scripts");
    const char *second = json_get_text(revision_provenance(b), "scripts");
    return text_equal(a->submission.code_digest, b->submission.code_digest) &&
           (!first || !second || text_equal(first, second));
}

/* A file that its command names counts as a part of it. */
static bool same_finish(struct revision *a, struct revision *b)
{
    if (!node_equal(node_find(a->spec->document, "finish"), node_find(b->spec->document, "finish")))
        return false;
    const json_t *earlier = json_object_get(revision_provenance(a), "files");
    const char *path;
    json_t *digest;
    json_object_foreach (json_object_get(revision_provenance(b), "files"), path, digest)
        if (earlier && !json_equal(digest, json_object_get(earlier, path)) &&
            finish_names_file(b->spec, path))
            return false;
    return true;
}

/* A queue's progress is stored as counts of items and of grid points, which a change would
 * invalidate. */
static int check_same_queue(const struct spec *from, const struct spec *to, struct error *err)
{
    static const char *const fixed[] = { "items.list", "items.glob", "items.lines",
                                         "items.key",  "parameters", "constraint" };
    const char *changed = from->chain != to->chain ? "chain" : NULL;
    for (size_t i = 0; i < ARRAY_LEN(fixed); i++)
        if (!node_equal(node_find(from->document, fixed[i]), node_find(to->document, fixed[i])))
            changed = fixed[i];
    return changed
               ? spec_refuse(to, changed, err,
                             "it cannot change once a queue has tasks; start a new run for that")
               : 0;
}

static const char *key_of_kind(enum spec_kind kind)
{
    return kind == SPEC_SERVICE ? "serve" : kind == SPEC_QUEUE ? "items" : "parameters";
}

/* A grid is walked again from its start, leaving out the points that exist. The cursor of any other
 * search counts its trials. */
int64_t revision_carry_cursor(const struct revision *current, const struct revision *next,
                              const struct run_record *run)
{
    if (is_grid(next->spec))
        return 0;
    return is_grid(current->spec) ? run->last_task : run->batch.cursor;
}

int revision_carry_over(struct revision *current, struct revision *next, struct run_record *run,
                        struct error *err)
{
    const struct spec *from = current->spec;
    const struct spec *to = next->spec;
    if (from->kind != to->kind)
        return spec_refuse(to, key_of_kind(MAX(from->kind, to->kind)), err,
                           "an update cannot turn a %s into a %s; start a new run for that",
                           spec_kind_name(from->kind), spec_kind_name(to->kind));
    bool has_begun = run->last_task > 0 || run->batch.last_serial > 0 || run->batch.in_redis;
    if (to->kind == SPEC_QUEUE && has_begun && check_same_queue(from, to, err) < 0)
        return -1;
    if (has_begun && repeats_check_update(from, to, err) < 0)
        return -1;
    if (!text_equal(from->metric.name, to->metric.name) ||
        !text_equal(from->metric.step, to->metric.step) ||
        !text_equal(from->metric.pattern, to->metric.pattern) ||
        from->metric.from_file != to->metric.from_file)
        run->metric_revision = next->record.id;

    run->batch.cursor = revision_carry_cursor(current, next, run);
    if (run->last_task == 0) {
        run->batch.listed = 0;
        run->batch.items_known = UNCOUNTED;
    }
    run->revision = next->record.id;
    run->live_revisions = 0;
    if (to->has_seed)
        run->seed = to->seed;
    if (from->parallel != to->parallel || to->autoscale.max)
        run->scale = 0;
    if (!node_equal(node_find(from->document, "resources"), node_find(to->document, "resources")))
        run->usage = (struct usage_totals){ 0 }; /* The advice would be about another request. */
    run->tasks_per_gpu = 0;
    if (!same_prepare(from, to) || !same_code(current, next))
        run->batch.prepared = 0;
    if (!same_finish(current, next))
        run->batch.finish.state = FINISH_NOT_BEGUN;
    return 0;
}
