/* Interrupts scripts of every shape that print no counter, at every point, once and twice. The
 * curve must then have each epoch exactly once, from the attempts that made the final model.
 *
 * Only one case in RESUME_STRIDE is run. Set that variable to 1 for all of them. */
#include <inttypes.h>
#include <stdlib.h>

#include "engine/worker_events.h"
#include "fake_workers.h"

#define EPOCHS 6
#define MAX_COMMITS 256
#define FIRST_EPOCH_POINTS                                                                         \
    7 /* at which a script can be interrupted up to the end of that epoch                          \
       */
#define QUIET_MS 750
#define SCAN_MS 250
#define USUAL_STRIDE 997

/* How an epoch's time is divided, in thousandths. */
static const struct order {
    const char *name;
    bool saves_first;
    int64_t between; /* the save and the report */
} orders[] = {
    { "reports and saves at once", false, 0 }, { "reports and saves slowly", false, 200 },
    { "saves and reports at once", true, 0 },  { "saves and evaluates", true, 200 },
    { "saves and evaluates long", true, 950 },
};

/* An irregular script saves on improvement or by the clock, so that depends on the attempt. */
enum schedule {
    EACH_EPOCH,
    EVERY_OTHER,
    IRREGULAR,
    SCHEDULE_COUNT
};
enum opening {
    TRAINS_AT_ONCE,
    EVALUATES_IF_NEW,
    EVALUATES_ALWAYS,
    OPENING_COUNT
};
enum extra {
    NO_EXTRA,
    REPORTS_AT_END,
    SAVES_AT_SIGTERM,
    SAVES_MIDWAY,
    WRITES_SETTINGS,
    RENAMES_ITS_SAVE,
    LOGS_TO_FILE,
    OUTRUNS_THE_SCAN,
    TAKES_HOURS,
    EXTRA_COUNT,
};

static const int64_t unusual_epoch_ms[EXTRA_COUNT] = {
    [SAVES_MIDWAY] = 40 * SECOND_MS,
    [OUTRUNS_THE_SCAN] = 200,
    [TAKES_HOURS] = HOUR_MS,
};

struct shape {
    const struct order *order;
    enum schedule schedule;
    enum opening opening;
    enum extra extra;
};

/* A value names its epoch and the attempt that trained it. */
struct model {
    bool exists;
    int epoch;
    bool is_midway;
    int values[EPOCHS + 1];
};

struct attempt {
    struct model model;
    struct model reported; /* as of its last report */
    struct model saved;
    struct commit_notice notice; /* of the saves that are not committed yet */
    int64_t dirty_since_ms;      /* or 0 */
    int points_left;             /* before it is interrupted, or negative */
    bool is_stopped;             /* and not killed */
    bool is_over;
};

struct play {
    struct fixture *fixture;
    struct shape shape;
    struct attempt now;
    struct {
        int64_t id;
        struct model model;
    } commits[MAX_COMMITS];
    size_t commit_count;
    int64_t attempt_commits;
    bool was_run_again; /* from nothing, after it had ended */
};

static const struct task_record *row_of(struct play *play)
{
    return &fake_running_task(play->fixture, 1)->row;
}

static void deliver(struct play *play, struct message message)
{
    worker_events_message(&play->fixture->engine, row_of(play)->worker, &message,
                          play->fixture->now_ms);
}

static void commit(struct play *play)
{
    struct commit_notice *notice = &play->now.notice;
    notice->id = (struct attempt_id){ 1, row_of(play)->attempts };
    notice->commit = checkpoint_id(notice->id.number, ++play->attempt_commits);
    notice->has_new_save = true;
    deliver(play, (struct message){ .type = MESSAGE_COMMIT, .commit = *notice });
    fake_commit(play->fixture, 1, play->attempt_commits);
    assert_true(play->commit_count < MAX_COMMITS);
    play->commits[play->commit_count].id = notice->commit;
    play->commits[play->commit_count++].model = play->now.saved;
    notice->first_saved_ms = play->now.dirty_since_ms = 0;
}

static void end(struct play *play, enum outcome outcome)
{
    play->now.is_over = true;
    fake_end(play->fixture, 1, (struct ending){ .outcome = outcome, .detail = "" });
    fake_run_until_idle(play->fixture);
}

static void pass_point(struct play *play)
{
    struct attempt *now = &play->now;
    if (now->is_over || now->points_left-- != 0)
        return;
    now->notice.at_exit = true;
    now->notice.answers_stop = play->shape.extra == SAVES_AT_SIGTERM;
    if (now->notice.answers_stop && now->reported.epoch > now->saved.epoch)
        now->saved = now->reported;
    if (now->is_stopped && (now->dirty_since_ms || now->notice.answers_stop))
        commit(play);
    end(play, now->is_stopped ? OUTCOME_CANCELLED : OUTCOME_LOST);
}

/* The runner commits a save after a quiet time, or sooner if saves keep coming. */
static void work(struct play *play, int64_t thousandths)
{
    enum extra extra = play->shape.extra;
    int64_t epoch_ms = unusual_epoch_ms[extra] ? unusual_epoch_ms[extra] : 10 * SECOND_MS;
    int64_t quiet_ms = extra == OUTRUNS_THE_SCAN ? SCAN_MS : QUIET_MS;
    struct attempt *now = &play->now;
    if (now->is_over)
        return;
    play->fixture->now_ms += 1 + epoch_ms * thousandths / 1000;
    if (now->dirty_since_ms && play->fixture->now_ms >= now->dirty_since_ms + quiet_ms)
        commit(play);
    pass_point(play);
}

/* A scan sees only the last of the saves since the scan before. */
static void write_file(struct play *play, int64_t name)
{
    struct attempt *now = &play->now;
    struct commit_notice *notice = &now->notice;
    int64_t now_ms = play->fixture->now_ms;
    if (!notice->first_saved_ms || name != notice->save_name ||
        now_ms - now->dirty_since_ms < SCAN_MS)
        notice->first_saved_ms = now_ms;
    notice->saved_ms = now_ms;
    notice->save_name = name;
    notice->unwatched_ms = SCAN_MS;
    now->dirty_since_ms = now->dirty_since_ms ? now->dirty_since_ms : now_ms;
    pass_point(play);
}

static void save(struct play *play)
{
    if (play->shape.extra == RENAMES_ITS_SAVE && !play->now.is_over)
        write_file(play, 3);
    if (play->now.is_over)
        return;
    play->now.saved = play->now.model;
    play->now.saved.exists = true;
    write_file(play, 1);
}

/* A file's rows are read late, by a time that varies. */
static void report(struct play *play, int value)
{
    if (play->now.is_over)
        return;
    bool is_logged = play->shape.extra == LOGS_TO_FILE;
    AUTO_FREE char *line = xasprintf(is_logged ? "{\"loss\": %d}\n" : "loss=%d\n", value);
    enum stream stream = is_logged ? STREAM_METRIC_FILE : STREAM_STDOUT;
    struct output output = { { 1, row_of(play)->attempts },
                             stream,
                             row_of(play)->offsets[stream],
                             { line, strlen(line) },
                             play->fixture->now_ms + (is_logged ? value * 37 % QUIET_MS : 0) };
    deliver(play, (struct message){ .type = MESSAGE_OUTPUT, .output = output });
    play->now.reported = play->now.model;
    play->now.reported.exists = true;
    if (row_of(play)->rewinding)
        end(play, OUTCOME_CANCELLED);
    pass_point(play);
}

static void run_epoch(struct play *play, int attempt)
{
    const struct shape *shape = &play->shape;
    struct model *model = &play->now.model;
    int64_t training = 1000 - shape->order->between;
    if (shape->extra == SAVES_MIDWAY) {
        training /= 2;
        if (!model->is_midway) {
            work(play, training);
            model->is_midway = true;
            save(play);
        }
    }
    work(play, training);
    int epoch = ++model->epoch;
    model->is_midway = false;
    model->values[epoch] = 100 * epoch + attempt;
    bool saves = shape->schedule == EACH_EPOCH ||
                 (shape->schedule == EVERY_OTHER ? epoch % 2 == 0
                                                 : epoch == 1 || (epoch + attempt) % 3 != 0);
    if (saves && shape->order->saves_first)
        save(play);
    if (shape->order->saves_first)
        work(play, shape->order->between);
    report(play, model->values[epoch]);
    if (!shape->order->saves_first)
        work(play, shape->order->between);
    if (saves && !shape->order->saves_first)
        save(play);
}

/* An interruption is twice its point, plus 1 for a stop. Returns true if the attempt got that far.
 */
static bool run_attempt(struct play *play, int interruption)
{
    const struct shape *shape = &play->shape;
    struct attempt *now = &play->now;
    int attempt = (int)row_of(play)->attempts;
    *now = (struct attempt){ .points_left = interruption < 0 ? -1 : interruption / 2,
                             .is_stopped = interruption % 2 };
    play->attempt_commits = 0;
    for (size_t i = 0; i < play->commit_count; i++)
        if (play->commits[i].id == row_of(play)->restored)
            now->model = now->saved = play->commits[i].model;

    work(play, 300);
    if (shape->extra == WRITES_SETTINGS && !now->is_over)
        write_file(play, 2);
    work(play, 300);
    if (shape->opening == EVALUATES_ALWAYS ||
        (shape->opening == EVALUATES_IF_NEW && !now->model.exists))
        report(play, now->model.values[now->model.epoch]);
    while (now->model.epoch < EPOCHS && !now->is_over)
        run_epoch(play, attempt);
    work(play, 500);
    if (shape->extra == REPORTS_AT_END)
        report(play, 1000 + now->model.values[EPOCHS]);
    if (now->is_over)
        return interruption >= 0 && now->points_left < 0;
    fake_end(play->fixture, 1, (struct ending){ .outcome = OUTCOME_EXITED });
    const struct task_record *row = &engine_task(&play->fixture->engine, 1)->row;
    play->was_run_again |= row->state == TASK_PENDING && !row->latest.id;
    fake_run_until_idle(play->fixture);
    return false;
}

static void add_wanted(const struct play *play, struct buf *out)
{
    const int *values = play->now.model.values;
    for (int epoch = play->shape.opening == TRAINS_AT_ONCE; epoch <= EPOCHS; epoch++)
        buf_addf(out, " %d", values[epoch]);
    if (play->shape.extra == REPORTS_AT_END)
        buf_addf(out, " %d", 1000 + values[EPOCHS]);
}

static void check(struct play *play, int first, int second)
{
    const struct shape *shape = &play->shape;
    const struct task_record *row = fixture_row(play->fixture, 1);
    AUTO(buf_free) struct buf wanted = { 0 };
    AUTO(buf_free) struct buf got = { 0 };
    AUTO(curve_free) struct curve curve = curve_decode(&row->curve);
    add_wanted(play, &wanted);
    for (size_t i = 0; i < curve.len; i++)
        buf_addf(&got, " %g", curve.points[i].value);
    bool is_told = row->reason && strstr(row->reason, "may be missing or kept twice");
    bool is_right = is_told ? shape->extra == TAKES_HOURS : !strcmp(buf_str(&got), wanted.data);

    /* The usual scripts must be decided, and not only done again. */
    bool is_usual = shape->schedule == EACH_EPOCH &&
                    (shape->extra == NO_EXTRA || shape->extra == TAKES_HOURS) && second < 0 &&
                    first / 2 >= FIRST_EPOCH_POINTS;
    if (row->state != TASK_SUCCEEDED || !is_right || (is_usual && (is_told || play->was_run_again)))
        fail_msg("a script that %s, with schedule %d, opening %d and extra %d, interrupted at %d "
                 "and %d, has%s and not%s; %s",
                 shape->order->name, shape->schedule, shape->opening, shape->extra, first, second,
                 buf_str(&got), wanted.data, row->reason ? row->reason : "");
}

static void play_one(struct shape shape, int first, int second)
{
    AUTO(fixture_free)
    struct fixture *fixture =
        fake_start(1, 1, shape.extra == LOGS_TO_FILE ? LOSS "wandb: true" : LOSS);
    AUTO_FREE struct play *play = xcalloc(1, sizeof(*play));
    play->fixture = fixture;
    play->shape = shape;
    bool is_reached = run_attempt(play, first) && (second < 0 || run_attempt(play, second));
    for (int tries = 0; is_reached && fixture->engine.run.counts[TASK_RUNNING] > 0; tries++) {
        assert_true(tries < 4);
        run_attempt(play, -1);
    }
    if (is_reached)
        check(play, first, second);
}

static void play_all(struct shape shape, int64_t stride, int64_t *count)
{
    int points =
        5 + EPOCHS * (shape.extra == SAVES_MIDWAY || shape.extra == RENAMES_ITS_SAVE ? 6 : 4);
    for (int first = 0; first < 2 * points; first++) {
        if (++count[0] % (1 + stride / 25) == 0)
            play_one(shape, first, -1);
        for (int second = 0; second < 2 * points - first / 2; second++)
            if (++count[1] % stride == 0)
                play_one(shape, first, second);
    }
}

TEST(an_interrupted_script_without_a_counter_has_each_epoch_once_from_its_final_model)
{
    const char *setting = getenv("RESUME_STRIDE");
    int64_t stride = setting ? MAX(strtoll(setting, NULL, 10), 1) : USUAL_STRIDE;
    int64_t count[2] = { 0 };
    for (size_t order = 0; order < ARRAY_LEN(orders); order++)
        for (enum schedule schedule = 0; schedule < SCHEDULE_COUNT; schedule++)
            for (enum opening opening = 0; opening < OPENING_COUNT; opening++)
                for (enum extra extra = 0; extra < EXTRA_COUNT; extra++)
                    play_all((struct shape){ &orders[order], schedule, opening, extra }, stride,
                             count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            an_interrupted_script_without_a_counter_has_each_epoch_once_from_its_final_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
