#include <inttypes.h>

#include "cli/command.h"
#include "cli/confirm.h"
#include "cli/optional_run_name.h"
#include "cli/view/task_text.h"
#include "client/rerun/rerun_start.h"
#include "platform/platform.h"
#include "term/terminal.h"

struct rerun_options {
    bool checkpoint;
    const char *gpus;
    bool any_owner;
    const char *on;
};

static const struct option option_table[] = {
    CLI_FLAG(0, "checkpoint", rerun_options, checkpoint, "go on from the task's last checkpoint"),
    CLI_TEXT("gpus", "LIST", rerun_options, gpus,
             "use these GPUs, as in 0,1, even if runs hold them"),
    CLI_ANY_OWNER(rerun_options),
    CLI_ON(rerun_options),
    CLI_END,
};

static int choose_gpus(const char *chosen, struct rerun_plan *plan, struct error *err)
{
    if (chosen) {
        AUTO_FREE char *visible = xasprintf("CUDA_VISIBLE_DEVICES=%s", chosen);
        strlist_putenv(&plan->environment, visible);
        return 0;
    }
    const struct platform *here = platform_find(SPEC_LOCAL);
    if (!here->lend_gpus || plan->task.task == PREPARE_TASK ||
        here->lend_gpus(plan->revision.spec, &plan->environment, &plan->notes, err) == 0)
        return 0;
    const struct error cause = *err;
    return error_set(err, cause.kind, "%s; --gpus 0 shares one with them, and --gpus '' uses none",
                     cause.message);
}

static void announce(const char *run, const struct rerun_plan *plan)
{
    AUTO(buf_free) struct buf text = { 0 };
    terminal_add(&text, STYLE_BOLD, "Running task %" PRId64 " of %s again", plan->task.task, run);
    if (plan->snapshot)
        buf_addf(&text, ", with the code of revision %" PRId64, plan->launch.revision);
    AUTO(buf_free) struct buf inputs = { 0 };
    task_text_add_inputs(&inputs, &plan->task.inputs);
    buf_addf(&text, "%s%s\n", inputs.len > 0 ? ": " : ".", buf_str(&inputs));
    for (size_t i = 0; i < plan->notes.len; i++) {
        terminal_add(&text, STYLE_YELLOW, "%s", plan->notes.items[i]);
        buf_addc(&text, '\n');
    }
    terminal_write(stderr, &text);
}

static int rerun(const struct command_line *line, struct error *err)
{
    const struct rerun_options *options = line->options;
    struct run_args args = optional_run_name_split(line, optional_run_name_is_task);
    if (!args.arg)
        return error_set(err, ERR_INVALID, "give a task's number, as in `drover rerun %s 1`",
                         args.run);
    AUTO(client_close) struct client *client = NULL;
    AUTO(rerun_plan_free) struct rerun_plan plan = { 0 };
    int64_t task;
    if (optional_run_name_parse_task("TASK", args.arg, &task, err) < 0 ||
        client_open(args.run, options->on, &client, err) < 0 ||
        confirm_owner(client->handle, "execute the code of", options->any_owner, err) < 0 ||
        rerun_plan_make(client, task, options->checkpoint, &plan, err) < 0 ||
        choose_gpus(options->gpus, &plan, err) < 0)
        return -1;
    announce(client->name, &plan);
    return rerun_start(client, &plan, &line->user_command, err);
}

const struct command rerun_command = {
    .name = "rerun",
    .args = "[RUN] TASK [-- COMMAND...]",
    .min_args = 1,
    .max_args = 2,
    .takes_words = true,
    .summary = "run one task again on this terminal, to debug it",
    .details = "Runs the task on this machine and this terminal, with the code, values and\n"
               "variables that it had, and exits with its status. `breakpoint()` and Ctrl-C\n"
               "work. The run, its results and your folder stay as they are. The files that the\n"
               "task writes go to a new folder, whose path is printed at the end.\n"
               "\n"
               "COMMAND runs in the task's place, in the same folder and with the same\n"
               "variables. In it, the word {command} stands for the task's own command, and\n"
               "{arguments} for that command without its first word:\n"
               "\n"
               "    drover rerun digits 7 -- python3 -m pdb {arguments}\n"
               "    drover rerun digits 7 -- bash\n"
               "\n"
               "Secrets come from this shell, and are not masked. A task of a cluster runs\n"
               "without its image, its volumes and `install`.\n",
    .options = option_table,
    .options_size = sizeof(struct rerun_options),
    .run = rerun,
};
