#include "fake_coordinator.h"

#include <pthread.h>
#include <sys/mman.h>
#include <time.h>

#include "agent/usage/proc_usage.h"

#define HELD_BYTES (64 * MIB)
#define BURN_MS 100

static void burn(void)
{
    for (clock_t began = clock(); clock() - began < BURN_MS * CLOCKS_PER_SEC / SECOND_MS;)
        continue;
}

static _Noreturn void *idle(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;)
        pause();
}

/* One child has used CPU time and exited, and three share their parent's memory. */
static _Noreturn void run_task(void)
{
    if (fork() == 0) {
        burn();
        _exit(0);
    }
    wait(NULL);
    memset(mmap(NULL, HELD_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, HELD_BYTES);
    for (int i = 0; i < 3; i++)
        if (fork() == 0)
            idle(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    put_file("ready", "");
    idle(NULL);
}

static pid_t start_root(void)
{
    pid_t root = fork();
    if (root == 0 && fork() == 0)
        run_task();
    if (root == 0)
        idle(NULL);
    wait_for_file("ready");
    fs_discard("ready");
    return root;
}

TEST(usage_counts_a_process_tree_once_and_nothing_else)
{
    pid_t unrelated = start_root();
    pid_t root = start_root();
    struct proc_usage proc_usage;
    proc_usage_init(&proc_usage);
    struct proc_usage_reading reading = proc_usage_read(&proc_usage, &root, 1);
    assert_int_equal(proc_usage.len, 5);
    assert_true(reading.cpu_ms >= BURN_MS / 2);
    assert_in_range(reading.memory_bytes, HELD_BYTES, 2 * HELD_BYTES - 1);

    /* Pretend that pids have wrapped around, so that /proc is listed instead. */
    proc_usage_free(&proc_usage);
    proc_usage_init(&proc_usage);
    proc_usage.older_pid = INT32_MAX;
    assert_true(proc_usage_read(&proc_usage, &root, 1).cpu_ms >= reading.cpu_ms);
    assert_int_equal(proc_usage.len, 5);
    proc_usage_free(&proc_usage);
    kill(root, SIGKILL);
    kill(unrelated, SIGKILL);
}

static struct fake_coordinator start_with_gpus(const char *fault)
{
    AUTO_FREE char *gpus = xasprintf("GPU-%d-other GPU-%d-own", (int)getpid(), (int)getpid());
    setenv("PATH", TESTS_DIR "/harness/tools:/usr/bin:/bin", true);
    setenv("E2E_GPUS", gpus, true);
    setenv("E2E_GPU_MIB", "1024", true);
    setenv("E2E_GPU_FAULT", fault, true);
    setenv("CUDA_VISIBLE_DEVICES", strchr(gpus, ' ') + 1, true);
    struct fake_coordinator fake = fake_start(1, HOUR_MS);
    fake_accept(&fake);
    return fake;
}

#define await_sample(fake, condition)                                                              \
    for (int64_t end_ms = clock_steady_ms() + DEADLINE_MS;;) {                                     \
        const struct usage_sample *sample = &fake_expect(fake, MESSAGE_SAMPLE)->sample;            \
        if (condition)                                                                             \
            break;                                                                                 \
        assert_true(clock_steady_ms() < end_ms);                                                   \
    }

TEST(samples_follow_the_work_and_go_on_when_it_has_ended)
{
    struct fake_coordinator fake = start_with_gpus("");
    AUTO(strlist_free) struct strlist env = { 0 };
    strlist_add(&env, "DROVER_TASK=1");
    fake_assign(&fake, 1, "(setsid sh -c 'while :; do :; done' &); sleep 1000",
                (struct assignment){ .env = env, .sample_ms = 100, .sample_gpus = true });
    await_sample(&fake, sample->usage.millicpus > 0 && sample->usage.memory_bytes > 0 &&
                            sample->usage.gpu_percent > 0 &&
                            sample->usage.gpu_memory_total_bytes == GIB &&
                            sample->usage.connections == USAGE_UNKNOWN && !*sample->gpu_error);
    fake_cancel(&fake, 1, 0, false);
    fake_expect(&fake, MESSAGE_ENDING);
    await_sample(&fake, sample->usage.millicpus == 0 && sample->usage.gpu_percent == 0 &&
                            sample->usage.gpu_memory_bytes == 0);
    fake_retire(&fake);
}

TEST(a_hanging_nvidia_smi_holds_up_no_sample_no_task_and_no_exit)
{
    struct fake_coordinator fake = start_with_gpus("hanging");
    struct assignment sampled = { .sample_ms = 10, .sample_gpus = true };
    fake_assign(&fake, 1, "true", sampled);
    assert_int_equal(fake_expect(&fake, MESSAGE_ENDING)->ending.outcome, OUTCOME_EXITED);
    for (int i = 0; i < 3; i++)
        assert_int_equal(fake_expect(&fake, MESSAGE_SAMPLE)->sample.usage.gpu_percent,
                         USAGE_UNKNOWN);
    fake_assign(&fake, 2, "kill -9 $PPID", sampled);
    assert_int_equal(fake_expect(&fake, MESSAGE_ENDING)->ending.outcome, OUTCOME_LOST);
    fake_retire(&fake);
}

TEST(only_clients_count_as_connections)
{
    struct fake_coordinator fake = start_with_gpus("failing");
    AUTO_FD int listener = -1;
    assert_ok(socket_listen("127.0.0.1:0", &listener, &err));
    fake_assign(&fake, 1, "sleep 1000",
                (struct assignment){ .serving = { port_of(listener), .ready_path = "/" },
                                     .sample_ms = 10 });
    AUTO_FD int probe = accept_soon(listener);
    AUTO_FD int client = connect_to(port_of(listener));
    assert_true(probe >= 0 && client >= 0);
    await_sample(&fake, sample->usage.connections == 1 && !*sample->gpu_error);
    fd_close(&client);
    await_sample(&fake, sample->usage.connections == 0);
    fake_retire(&fake);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(usage_counts_a_process_tree_once_and_nothing_else),
        SCRATCH_TEST(samples_follow_the_work_and_go_on_when_it_has_ended),
        SCRATCH_TEST(a_hanging_nvidia_smi_holds_up_no_sample_no_task_and_no_exit),
        SCRATCH_TEST(only_clients_count_as_connections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
