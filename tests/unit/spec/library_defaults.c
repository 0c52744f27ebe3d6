#include "fixture.h"

#include "spec/launch/library_defaults.h"

#define MARK "|_DROVER_THREADS=2"
#define KIN(n)                                                                                     \
    "TF_NUM_INTRAOP_THREADS=" #n "|RAYON_NUM_THREADS=" #n "|POLARS_MAX_THREADS=" #n                \
    "|LOKY_MAX_CPU_COUNT=" #n
#define SHARE(n) "OMP_NUM_THREADS=" #n "|" KIN(n)

struct share_case {
    const char *text;
    int64_t cores;
    int64_t limit_millicpus;
    int64_t asked_millicpus;
    int64_t tasks;
    int64_t threads;
};

static void assert_shares(struct spec_profile profile, const struct share_case *cases, size_t count)
{
    for (const struct share_case *c = cases; c < cases + count; c++) {
        AUTO(spec_free) struct spec *spec = parse_on(profile, c->text, NULL);
        struct worker_host host = { .cores = c->cores, .limit_millicpus = c->limit_millicpus };
        struct cpu_sharers sharers = { .tasks = c->tasks, .millicpus = c->asked_millicpus };
        int64_t threads = library_count_threads(spec, &host, sharers);
        if (threads != c->threads)
            fail_msg("case %td gives %d threads", c - cases, (int)threads);
    }
}

TEST(local_tasks_divide_the_cores_or_the_limit)
{
    static const struct share_case cases[] = {
        { "command: t", 16, 0, 0, 1, 0 },
        { "command: t", 16, 32000, 0, 1, 0 },
        { "command: t", 16, 2500, 0, 1, 2 },
        { "command: t", 16, 0, 0, 3, 5 },
        { "command: t", 16, 8000, 0, 2, 4 },
        { "command: t", 16, 0, 0, 40, 1 },
        { "command: t", 256, 0, 0, 2, 64 },
        { "{command: torchrun t.py, resources: {gpu: 4}}", 64, 0, 0, 2, 8 },
        { "command: torchrun --nproc-per-node=4 t.py", 64, 0, 0, 1, 0 },
        { "command: torchrun --nproc-per-node=4 t.py", 64, 0, 0, 2, 1 },
        { "script: accelerate launch --num_processes 4 t.py", 64, 0, 0, 2, 1 },
        { "{command: torchrun t.py, env: {PET_NPROC_PER_NODE: 4}}", 64, 0, 0, 2, 1 },
        { "{command: t, launcher: ray}", 64, 0, 0, 2, 0 },
    };
    assert_shares(LOCAL, cases, ARRAY_LEN(cases));
}

TEST(tasks_in_a_container_divide_its_limit_or_else_its_request)
{
    static const struct share_case cases[] = {
        { "command: t", 96, 6000, 6000, 1, 6 },
        { "command: torchrun --nproc-per-node 1 t.py", 96, 6000, 6000, 1, 6 },
        { "script: accelerate launch --num_processes=1 t.py", 96, 6000, 6000, 1, 6 },
        { "{command: torchrun t.py, env: {PET_NPROC_PER_NODE: 1}}", 96, 6000, 6000, 1, 6 },
        { "{command: python t.py --num_gpus 1, resources: {gpu: 1}}", 96, 6000, 6000, 1, 6 },
        { "{command: deepspeed --num_gpus 2 t.py, resources: {gpu: 2}}", 96, 6000, 6000, 1, 3 },
        { "command: torchrun --nproc_per_node 16 t.py", 96, 6000, 6000, 1, 1 },
        { "command: torchrun --nproc-per-node=1${n} t.py\nparameters: {n: {values: [2]}}", 96, 6000,
          6000, 1, 1 },
        { "script: torchrun --nproc 1 a.py; torchrun --nproc $N b.py", 96, 6000, 6000, 1, 1 },
        { "command: t", 96, 500, 500, 1, 1 },
        { "command: t", 96, 8000, 2000, 1, 8 },
        { "command: t", 4, 8000, 0, 1, 4 },
        { "command: t", 96, 0, 4000, 1, 4 },
        { "command: t", 96, 0, 0, 1, 0 },
        { "{command: t, resources: {gpu: 0.25}}", 96, 8000, 8000, 4, 2 },
        { "{command: t, resources: {gpu: 0.25}}", 96, 0, 0, 4, 1 },
        { "{command: torchrun t.py, nodes: 2, resources: {gpu: 4}}", 96, 32000, 32000, 1, 8 },
    };
    assert_shares(KUBE("image: i"), cases, ARRAY_LEN(cases));
}

struct variables_case {
    const char *keys;
    const char *inherited; /* or NULL */
    const char *listed;
};

static void assert_variables(const struct variables_case *c, bool of_gpu)
{
    AUTO_FREE char *text =
        xasprintf("command: t ${n}\nparameters: {n: {values: [1, 2]}}\n%s", c->keys);
    AUTO(spec_free) struct spec *spec = parse(text);
    struct worker_host host = { .cores = 8 };
    AUTO(strlist_free) struct strlist listed = { 0 };
    if (c->inherited)
        strlist_add(&host.variables, c->inherited);
    if (of_gpu)
        library_add_gpu_sharing(spec, &host, &listed);
    else
        library_list_threads(spec, &host, 2, &listed);
    strlist_free(&host.variables);
    assert_items(&listed, c->listed);
}

TEST(no_thread_variable_of_the_user_is_overridden_under_any_name)
{
    static const struct variables_case cases[] = {
        { "", NULL, SHARE(2) MARK },
        { "env: {OMP_NUM_THREADS: 5}", NULL, "" },
        { "env: {OMP_NUM_THREADS: 5}", "OMP_NUM_THREADS=3", "" },
        { "secrets: [OMP_NUM_THREADS]", "OMP_NUM_THREADS=3", "" },
        { "", "OMP_NUM_THREADS=3", "OMP_NUM_THREADS=3" },
        { "", "OMP_NUM_THREADS=", "OMP_NUM_THREADS=" },
        { "", "OMP_NUM_THREADS=$(x)", "" },
        { "", "MKL_NUM_THREADS=3", "MKL_NUM_THREADS=3|" SHARE(2) MARK },
        { "", "NUMEXPR_MAX_THREADS=1",
          "NUMEXPR_MAX_THREADS=1|" SHARE(2) "|NUMEXPR_NUM_THREADS=1" MARK },
        { "env: {NUMEXPR_MAX_THREADS: 9}", NULL, SHARE(2) "|NUMEXPR_NUM_THREADS=9" MARK },
        { "env: {NUMEXPR_MAX_THREADS: 9, NUMEXPR_NUM_THREADS: 4}", NULL, SHARE(2) MARK },
        { "env: {POLARS_MAX_THREADS: 9, RAYON_RS_NUM_CPUS: 9}", "TF_NUM_INTRAOP_THREADS=7",
          "TF_NUM_INTRAOP_THREADS=7|OMP_NUM_THREADS=2|LOKY_MAX_CPU_COUNT=2" MARK },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_variables(&cases[i], false);
}

TEST(only_sharers_of_a_gpu_are_told_to_allocate_as_they_go)
{
    static const struct variables_case cases[] = {
        { "resources: {gpu: 1}", NULL, "" },
        { "resources: {gpu: auto}", NULL,
          "TF_FORCE_GPU_ALLOW_GROWTH=true|XLA_PYTHON_CLIENT_PREALLOCATE=false" },
        { "resources: {gpu: 0.5}", "TF_FORCE_GPU_ALLOW_GROWTH=false",
          "XLA_PYTHON_CLIENT_PREALLOCATE=false" },
        { "resources: {gpu: 0.5}", "XLA_PYTHON_CLIENT_MEM_FRACTION=.4",
          "TF_FORCE_GPU_ALLOW_GROWTH=true" },
        { "resources: {gpu: 0.5}\nenv: {XLA_PYTHON_CLIENT_PREALLOCATE: true}", NULL,
          "TF_FORCE_GPU_ALLOW_GROWTH=true" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_variables(&cases[i], true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(local_tasks_divide_the_cores_or_the_limit),
        cmocka_unit_test(tasks_in_a_container_divide_its_limit_or_else_its_request),
        cmocka_unit_test(no_thread_variable_of_the_user_is_overridden_under_any_name),
        cmocka_unit_test(only_sharers_of_a_gpu_are_told_to_allocate_as_they_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
