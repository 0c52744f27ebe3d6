#include "client/rerun/rerun_start.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/ports.h"
#include "client/pull/folder_download.h"
#include "client/rerun/rerun_folder.h"
#include "coordinator/assignment.h"
#include "platform/embedded_agent.h"
#include "spec/launch/library_defaults.h"
#include "wire/agent_paths.h"
#include "wire/rerun_request.h"

#define LOOPBACK "127.0.0.1"
#define PREPARED_IN_ITEM "/work/prepared/"

/* Items that were listed in ${prepared_dir} hold its path in the run's own work folder. */
static char *relocate_items(const struct rerun_plan *plan, const char *work_dir)
{
    AUTO(agent_paths_free) struct agent_paths paths = agent_paths_of(work_dir, PREPARE_TASK, 0);
    AUTO(strlist_free) struct strlist items = { 0 };
    const struct spec *spec = plan->revision.spec;
    json_read_texts(plan->launch.items, &items);
    bool are_paths = spec->items.from == ITEMS_GLOB && launch_lists_prepared(spec);
    for (size_t i = 0; are_paths && i < items.len; i++) {
        AUTO_FREE char *item = items.items[i];
        const char *prepared = strstr(item, PREPARED_IN_ITEM);
        items.items[i] = prepared
                             ? path_resolve(paths.prepared, prepared + strlen(PREPARED_IN_ITEM))
                             : STEAL(item);
    }
    AUTO_JSON json_t *list = json_texts(&items);
    return json_format(list);
}

static struct task_record describe_attempt(const struct rerun_plan *plan, const char *work_dir)
{
    struct folder_id checkpoint = inputs_folder(&plan->inputs, INPUT_CHECKPOINT_DIR);
    bool goes_on = checkpoint.number && checkpoint.task == plan->task.task;
    struct task_record task = {
        .id = plan->task.task,
        .params = xstrdup(plan->launch.params),
        .attempts = goes_on ? plan->launch.attempts + 1 : 1,
        .items = plan->launch.items ? relocate_items(plan, work_dir) : NULL,
        .restored = checkpoint.number,
    };
    xstrset(&task.spellings, plan->launch.spellings);
    xstrset(&task.omitted_flags, plan->launch.omitted_flags);
    return task;
}

static void add_library_variables(const struct rerun_plan *plan, struct strlist *env)
{
    library_add_gpu_sharing(plan->revision.spec,
                            &(struct worker_host){ .variables = plan->environment }, env);
    if (plan->launch.threads)
        json_read_texts(plan->launch.threads, env);
}

/* The names of the private folder and of the configuration file hold the run's id. A rerun has an
 * id of its own, so that it never takes the place of an attempt that is running. */
static int encode_assignment(const struct rerun_plan *plan, const char *work_dir, struct buf *frame,
                             struct error *err)
{
    const struct spec *spec = plan->revision.spec;
    AUTO(task_record_free) struct task_record task = describe_attempt(plan, work_dir);
    AUTO_FREE char *id = xasprintf("re%06x", (unsigned)getpid());
    struct ports ports = ports_new();
    struct launch_rank rank = { .address = LOOPBACK, .leader_address = LOOPBACK };
    bool has_rank = spec->nodes && !task_is_prepare(&task);
    rank.port = has_rank ? ports_choose(&ports, clock_steady_ms()) : 0;
    ports_free(&ports);
    const struct attempt_site site = {
        .run = plan->launch.run,
        .run_id = id,
        .work_dir = work_dir,
        .folder = plan->folder,
        .environment = &plan->environment,
        .is_prepared = inputs_has(&plan->inputs, INPUT_PREPARED_DIR),
        .rank = has_rank ? &rank : NULL,
    };
    AUTO(owned_assignment_free) struct owned_assignment owned = { 0 };
    if (owned_assignment_build_launch(&site, spec, &task, &owned, err) < 0)
        return -1;
    if (!task_is_prepare(&task))
        add_library_variables(plan, &owned.launch.env);
    if (!plan->was_remote)
        owned.private_dir_prefix = xasprintf(AGENT_PATHS_PRIVATE_DIR_PREFIX "%s-", id);
    const struct assignment assignment = {
        .id = { task.id, task.attempts },
        .argv = owned.launch.argv,
        .env = owned.launch.env,
        .folder = plan->folder,
        .snapshot = plan->snapshot,
        .isolate = true,
        .inputs = plan->inputs,
        .checkpoint_complete = spec->checkpoint_complete,
        .params_text = owned.launch.params_text,
        .items_text = owned.launch.items_text,
        .private_dir_prefix = owned.private_dir_prefix,
        .linked = plan->revision.submission.linked,
        .config_path = owned.config_path,
        .config_text = owned.launch.config_text,
    };
    message_encode(&(struct message){ .type = MESSAGE_ASSIGN, .assign = assignment }, frame);
    return 0;
}

static void add_download(struct downloads *downloads, struct folder_id folder)
{
    struct download whole = { .folder = folder, .root = rerun_download_name(folder), .names = "*" };
    PUSH(downloads->items, downloads->len, whole);
}

/* The checkpoint is first in the list, since a running task soon replaces it. */
static int download_folders(struct client *client, const struct rerun_plan *plan,
                            const char *work_dir, struct error *err)
{
    AUTO(downloads_free) struct downloads downloads = { 0 };
    for (size_t i = plan->inputs.len; i-- > 0;)
        add_download(&downloads, plan->inputs.items[i].folder);
    if (plan->snapshot)
        add_download(&downloads, (struct folder_id){ FOLDER_SNAPSHOT, 0, plan->snapshot });
    return folder_download_scratch(client, &downloads, work_dir, err);
}

/* A job has no other tasks. What is newer than it may be from a later run of the same script. */
static struct rerun_history describe_history(const struct rerun_plan *plan)
{
    const struct launch_reply *launch = &plan->launch;
    bool is_local_job = plan->revision.spec->kind == SPEC_JOB && !plan->was_remote;
    return (struct rerun_history){ .run_created_ms = launch->created_ms,
                                   .started_ms = launch->started_ms,
                                   .ended_ms = is_local_job ? clock_wall_ms() : launch->ended_ms };
}

/* The agent and the command inherit the folder's lock. */
static int become_agent(struct rerun_request *request, const struct strlist *environment, int lock,
                        struct error *err)
{
    AUTO(buf_free) struct buf encoded = { 0 };
    rerun_request_code(&(struct codec){ .out = &encoded }, request);
    AUTO_FD int agent = -1;
    AUTO_FD int fd = fd_from_memory("drover-rerun", encoded.data, encoded.len);
    if (fd < 0 || fcntl(fd, F_SETFD, 0) < 0 || fcntl(lock, F_SETFD, 0) < 0)
        return error_errno(err, errno, "pass the task to the agent");
    if (agent_binary_open(&agent, err) < 0)
        return -1;
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "drover-agent");
    strlist_add(&argv, RERUN_MODE);
    strlist_addf(&argv, "%d", fd);
    fexecve(agent, argv.items, environment->items ? environment->items : (char *[]){ NULL });
    return error_errno(err, errno, "start the agent");
}

int rerun_start(struct client *client, const struct rerun_plan *plan, const struct strlist *words,
                struct error *err)
{
    AUTO_FREE char *dir = NULL;
    AUTO_FD int lock = -1;
    if (rerun_folder_create(client->handle->stored_name, plan->task.task, &dir, &lock, err) < 0)
        return -1;
    AUTO_FREE char *work_dir = path_resolve(dir, RERUN_WORK);
    AUTO(buf_free) struct buf frame = { 0 };
    int result = encode_assignment(plan, work_dir, &frame, err);
    if (result == 0)
        result = download_folders(client, plan, work_dir, err);
    client_disconnect(client);
    struct rerun_request request = {
        .dir = dir,
        .frame = { frame.data, frame.len },
        .words = *words,
        .history = describe_history(plan),
    };
    if (result == 0)
        result = become_agent(&request, &plan->environment, lock, err);
    fs_discard(dir);
    return result;
}
