/* Every command, and the help that their tables give. */
#pragma once

#include "cli/option.h"

extern const struct command attach_command, config_command, convert_command, curves_command,
    doctor_command, forward_command, image_command, render_command, logs_command, ls_command,
    report_command, ui_command, plan_command, profile_command, pull_command, results_command,
    resume_command, retry_command, rm_command, run_command, scale_command, setup_command,
    status_command, stop_command, top_command, volume_command;

/* In the order of the help. Ends with NULL. */
extern const struct command *const commands[];

MUST_CHECK int commands_find(const char *name, const struct command **out, struct error *err);

void commands_add_overview(struct buf *out);
void commands_add_help(const struct command *command, struct buf *out);
void commands_add_markdown(struct buf *out);
