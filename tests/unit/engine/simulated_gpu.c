#include "simulated_gpu.h"

#include <inttypes.h>
#include <math.h>

#include "engine/worker_events.h"

#define GPU_BYTES (40 * GIB)
#define HOST_BYTES (64 * GIB)
#define CONTEXT_SHARE 0.01
#define MAX_PROCESSES 128
#define MAX_WORKERS 16
#define MAX_SECONDS 1e7

/* A task takes this part of its memory at once, and the rest in its second step. */
#define EARLY_MEMORY 0.8

struct process {
    struct attempt_id id;
    int64_t worker;
    size_t slot;
    double load;   /* the share of a GPU that it uses alone */
    double memory; /* a share of the GPU's, and of the host's */
    double host_memory;
    double step_s;
    double loss;
    int step; /* that it is in; 0 during start-up */
    bool is_evaluating;
    double left_s; /* of the present phase, at full speed */
    double speed;
    double printed_s;
};

struct simulation {
    struct scenario scenario;
    struct fixture *fixture;
    uint64_t seed;
    double now_s;
    struct process processes[MAX_PROCESSES];
    size_t count;
    int slot_uses[MAX_WORKERS][SPEC_MAX_TASKS_PER_GPU];
    struct sweep_outcome outcome;
    double task_seconds;
    double gpu_seconds;
};

/* A function of its arguments, so that a task is the same however the run goes. */
static double uniform(const struct simulation *sim, int64_t task, int64_t purpose)
{
    uint64_t bits = sim->seed * 1000003 + (uint64_t)task * 100003 + (uint64_t)purpose;
    for (int i = 0; i < 3; i++)
        bits = (bits ^ bits >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return ((double)(bits >> 11) + 0.5) / (double)(UINT64_C(1) << 53);
}

static double scatter(const struct simulation *sim, int64_t task, int64_t purpose, double spread)
{
    double radius = sqrt(-2 * log(uniform(sim, task, 2 * purpose)));
    return exp(spread * radius * cos(2 * M_PI * uniform(sim, task, 2 * purpose + 1)));
}

static struct scenario with_defaults(struct scenario scenario)
{
    scenario.tasks = scenario.tasks ? scenario.tasks : 100;
    scenario.gpus = scenario.gpus ? scenario.gpus : 1;
    scenario.cores = scenario.cores ? scenario.cores : 64;
    scenario.startup_s = scenario.startup_s ? scenario.startup_s : 5;
    scenario.steps = scenario.steps ? scenario.steps : 60;
    scenario.step_s = scenario.step_s ? scenario.step_s : 5;
    scenario.memory_share = scenario.memory_share ? scenario.memory_share : 0.02;
    scenario.host_memory_share = scenario.host_memory_share ? scenario.host_memory_share : 0.02;
    return scenario;
}

static struct fixture *new_run(const struct scenario *scenario, int tasks_per_gpu, uint64_t seed)
{
    AUTO(buf_free) struct buf file = { 0 };
    buf_addf(&file,
             "command: python train.py ${args}\nmethod: %s\nrun_cap: %d\nseed: %" PRIu64
             "\nretries: 0\n"
             "parameters:\n  width: {values: [64, 128, 256]}\n  batch: {values: [32, 64, 128]}\n",
             scenario->is_grid ? "grid" : "random", scenario->tasks, seed);
    buf_adds(&file, scenario->is_grid ? "  lr: {values: [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, "
                                        "0.1, 0.2, 0.3, 0.4]}\n"
                                      : "  lr: {min: 0.0001, max: 0.1}\n");
    if (tasks_per_gpu)
        buf_addf(&file, "resources: {gpu: %.6f}\n", floor(1e6 / tasks_per_gpu) / 1e6);
    else
        buf_adds(&file, "resources: {gpu: auto}\n");
    if (scenario->cold_startup_s)
        buf_adds(&file, "preload: auto\n");
    buf_addf(&file, "%s%s\n", scenario->reporting == REPORTS_NEVER ? "" : LOSS,
             scenario->keys ? scenario->keys : "");
    return fixture_from_file(file.data, 1);
}

static void set_rules(struct simulation *sim)
{
    struct engine_rules *rules = &sim->fixture->engine.rules;
    rules->default_workers = rules->max_workers = sim->scenario.gpus;
    rules->measure_ms = 30 * SECOND_MS;
    rules->silence_ms = rules->gpu_idle_ms = 1000 * DAY_MS;
    rules->memory_bytes = HOST_BYTES;
}

static size_t find_free_slot(const struct simulation *sim, int64_t worker)
{
    unsigned taken = 0;
    for (size_t i = 0; i < sim->count; i++)
        taken |= (unsigned)(sim->processes[i].worker == worker) << sim->processes[i].slot;
    assert_in_range(worker, 1, MAX_WORKERS - 1);
    return (size_t)__builtin_ctz(~taken);
}

static void start_process(struct simulation *sim, const struct task *task)
{
    const struct scenario *scenario = &sim->scenario;
    int64_t id = task->row.id;
    AUTO_JSON json_t *params = json_loads(task->row.params, 0, NULL);
    double size = (double)(json_get_int(params, "width") * json_get_int(params, "batch")) / 8192;
    bool is_late = scenario->later_fills_at && id > scenario->tasks / 3;
    size_t slot = find_free_slot(sim, task->row.worker);
    bool is_cold = scenario->cold_startup_s && sim->slot_uses[task->row.worker][slot]++ < 2;
    double memory = pow(size, scenario->memory_power) * scatter(sim, id, 0, scenario->task_spread);
    assert_true(sim->count < MAX_PROCESSES);
    sim->processes[sim->count++] = (struct process){
        .id = task_attempt(task),
        .worker = task->row.worker,
        .slot = slot,
        .load = fmin(pow(size, scenario->load_power) /
                         (is_late ? scenario->later_fills_at : scenario->fills_at),
                     1),
        .memory = fmin(CONTEXT_SHARE + (scenario->memory_share - CONTEXT_SHARE) * memory, 0.95),
        .host_memory = fmin(scenario->host_memory_share * memory, 0.95),
        .step_s = scenario->step_s * pow(size, scenario->time_power) *
                  scatter(sim, id, 1, scenario->task_spread),
        .loss = uniform(sim, id, 4),
        .left_s =
            (is_cold ? scenario->cold_startup_s : scenario->startup_s) * scatter(sim, id, 3, 0.1),
        .printed_s = sim->now_s,
    };
}

static void schedule(struct simulation *sim)
{
    struct engine *engine = &sim->fixture->engine;
    fixture_schedule(sim->fixture);
    if (engine->actions.len == 0)
        return;
    fake_run_until_idle(sim->fixture);
    for (size_t i = 0; i < engine->actions.len; i++)
        if (engine->actions.items[i].kind == ACTION_ASSIGN)
            start_process(sim, engine_task(engine, engine->actions.items[i].assign.task));
    engine->actions.len = 0;
}

/* What the processes of one worker add up to. */
struct totals {
    double tasks;
    double starting;
    double training;
    double load;
    double busy;
    double memory;
    double host_memory;
};

static struct totals add_up(const struct simulation *sim, int64_t worker)
{
    struct totals totals = { .memory = sim->scenario.display_share };
    for (size_t i = 0; i < sim->count; i++) {
        const struct process *process = &sim->processes[i];
        if (process->worker != worker)
            continue;
        bool is_training = process->step > 0 && !process->is_evaluating;
        double taken = process->step == 0 ? 0 : process->step == 1 ? EARLY_MEMORY : 1;
        totals.tasks++;
        totals.starting += process->step == 0;
        totals.training += is_training;
        totals.load += is_training * process->load;
        totals.busy += is_training * process->load * process->speed;
        totals.memory += taken * process->memory;
        totals.host_memory += fmax(taken, 0.2) * process->host_memory;
    }
    return totals;
}

static void set_speeds(struct simulation *sim)
{
    const struct scenario *scenario = &sim->scenario;
    struct totals totals = { 0 };
    for (size_t i = 0; i < sim->count; i++) {
        struct process *process = &sim->processes[i];
        if (i == 0 || process->worker != process[-1].worker)
            totals = add_up(sim, process->worker);
        process->speed = fmin(scenario->cores / totals.tasks, 1);
        if (process->step == 0 && scenario->starts_in_turn)
            process->speed /= totals.starting;
        if (process->step == 0 || process->is_evaluating)
            continue;
        double excess = totals.training * fmax(1 - 1 / totals.load, 0);
        process->speed = fmin(process->speed, 1 / totals.load / (1 + scenario->falls_by * excess));
        if (scenario->disk_at)
            process->speed = fmin(process->speed, scenario->disk_at / totals.training);
    }
}

static void send_samples(struct simulation *sim)
{
    const struct engine *engine = &sim->fixture->engine;
    for (size_t i = 0; i < engine->worker_count; i++) {
        int64_t worker = engine->workers[i]->row.id;
        struct totals totals = add_up(sim, worker);
        engine->workers[i]->host.cores =
            (int64_t)sim->scenario.cores * (int64_t)engine->worker_count;
        double busy =
            totals.load > 1 && totals.busy > 0.5 && sim->scenario.falls_by ? 1 : totals.busy;
        busy *= (1 + (totals.training > 1) * sim->scenario.overstated) *
                scatter(sim, -worker, (int64_t)sim->now_s, 0.03);
        fake_sample(sim->fixture, worker,
                    (struct usage){
                        .gpu_percent = (int64_t)round(100 * fmin(busy, 1)),
                        .gpu_memory_bytes = (int64_t)(totals.memory * GPU_BYTES),
                        .gpu_memory_total_bytes = GPU_BYTES,
                        .millicpus = (int64_t)(1000 * fmin(totals.tasks, sim->scenario.cores)),
                        .memory_bytes = (int64_t)(totals.host_memory * HOST_BYTES),
                        .connections = USAGE_UNKNOWN,
                    });
    }
}

static void report(struct simulation *sim, struct process *process)
{
    enum reporting reporting = sim->scenario.reporting;
    bool is_last = process->step == sim->scenario.steps;
    bool is_due = reporting == REPORTS_EACH_STEP || reporting == REPORTS_UNCOUNTED ||
                  (reporting == REPORTS_BY_THE_CLOCK && sim->now_s - process->printed_s >= 60);
    if (reporting == REPORTS_NEVER || !(is_due || is_last))
        return;
    AUTO(buf_free) struct buf line = { 0 };
    if (reporting == REPORTS_EACH_STEP || reporting == REPORTS_BY_THE_CLOCK)
        buf_addf(&line, "%s=%d ", reporting == REPORTS_EACH_STEP ? "epoch" : "step", process->step);
    buf_addf(&line, "loss=%.4f\n", process->loss + 1.0 / process->step);
    fake_print(sim->fixture, process->id.task, line.data);
    process->printed_s = sim->now_s;
}

/* Returns true if the process has ended. */
static bool take_memory(struct simulation *sim, const struct process *process)
{
    struct totals totals = add_up(sim, process->worker);
    struct ending ending = { .outcome = OUTCOME_NO_MEMORY };
    if (totals.memory + sim->scenario.memory_spike * process->memory > 1) {
        fake_output(sim->fixture, process->id.task, STREAM_STDERR, 0, "CUDA out of memory\n");
        ending = (struct ending){ .outcome = OUTCOME_EXITED, .code = 1 };
    } else if (totals.host_memory <= 1) {
        return false;
    }
    sim->outcome.out_of_memory++;
    fake_end(sim->fixture, process->id.task, ending);
    return true;
}

/* Moves a process on to its next phase. Returns true if it has ended. */
static bool finish_phase(struct simulation *sim, struct process *process)
{
    const struct scenario *scenario = &sim->scenario;
    if (process->step > 0 && !process->is_evaluating) {
        report(sim, process);
        if (process->step == scenario->steps ||
            fake_running_task(sim->fixture, process->id.task)->row.pruning) {
            fake_end(sim->fixture, process->id.task, (struct ending){ .outcome = OUTCOME_EXITED });
            return true;
        }
        process->is_evaluating = scenario->evaluation_s && process->step % 10 == 0;
        process->left_s = scenario->evaluation_s;
        if (process->is_evaluating)
            return false;
    }
    process->is_evaluating = false;
    process->step++;
    process->left_s = process->step_s * scatter(sim, process->id.task, 10 + process->step,
                                                scenario->step_spread) +
                      (process->step == 1) * scenario->warm_up_s;
    return process->step <= 2 && take_memory(sim, process);
}

static void restart_coordinator(struct simulation *sim)
{
    struct engine *engine = &sim->fixture->engine;
    fixture_save(sim->fixture);
    fixture_restart(sim->fixture);
    set_rules(sim);
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct attempt_id held[MAX_PROCESSES];
        struct hello hello = { .worker = engine->workers[i]->row.id, .held = held };
        for (size_t j = 0; j < sim->count; j++)
            if (sim->processes[j].worker == hello.worker)
                held[hello.held_len++] = sim->processes[j].id;
        assert_true(worker_events_hello(engine, &hello, sim->fixture->now_ms));
    }
}

/* Goes on to the next end of a phase, or to `until_s` if that comes first. */
static void advance(struct simulation *sim, double until_s)
{
    set_speeds(sim);
    double passed_s = until_s - sim->now_s;
    for (size_t i = 0; i < sim->count; i++)
        passed_s = fmin(passed_s, sim->processes[i].left_s / sim->processes[i].speed);
    sim->now_s += passed_s;
    sim->fixture->now_ms = DAY_MS + (int64_t)(1000 * sim->now_s);
    sim->task_seconds += passed_s * (double)sim->count;
    for (size_t i = 0; i < sim->fixture->engine.worker_count; i++)
        sim->gpu_seconds += passed_s * (sim->fixture->engine.workers[i]->busy > 0);
    for (size_t i = sim->count; i-- > 0;) {
        struct process *process = &sim->processes[i];
        process->left_s -= passed_s * process->speed;
        if (process->left_s < 1e-9 && finish_phase(sim, process))
            *process = sim->processes[--sim->count];
    }
}

struct sweep_outcome simulated_gpu_run(const struct scenario *scenario, int tasks_per_gpu,
                                       uint64_t seed, struct fixture **kept)
{
    struct simulation sim = { .scenario = with_defaults(*scenario), .seed = seed };
    AUTO(fixture_free) struct fixture *fixture = new_run(&sim.scenario, tasks_per_gpu, seed);
    sim.fixture = fixture;
    set_rules(&sim);

    /* A fixed share needs no readings, nor any reports but those that stop trials. */
    double sample_s = tasks_per_gpu ? MAX_SECONDS : 1;
    if (tasks_per_gpu && !scenario->keys && scenario->reporting != REPORTS_NEVER)
        sim.scenario.reporting = REPORTS_AT_THE_END;
    double restart_s = scenario->restart_every_s ? scenario->restart_every_s : MAX_SECONDS;
    for (schedule(&sim); engine_is_active(&fixture->engine); schedule(&sim)) {
        assert_true(sim.count > 0 && sim.now_s < MAX_SECONDS);
        advance(&sim, sample_s);
        if (sim.now_s >= sample_s - 1e-9) {
            send_samples(&sim);
            sample_s += sim.scenario.step_s > 2 ? 3 : 1; /* to save the test's time */
        }
        if (sim.now_s >= restart_s) {
            restart_coordinator(&sim);
            restart_s += scenario->restart_every_s;
        }
    }
    sim.outcome.seconds = sim.now_s;
    sim.outcome.failed = (int)fixture->engine.run.counts[TASK_FAILED];
    sim.outcome.mean_tasks = sim.task_seconds / sim.gpu_seconds;
    if (kept)
        *kept = STEAL(fixture);
    return sim.outcome;
}
