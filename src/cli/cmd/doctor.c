#include "base/text.h"
#include "cli/command.h"
#include "platform/doctor_checks.h"
#include "platform/platform.h"
#include "platform/profiles.h"
#include "term/terminal.h"

struct doctor_options {
    const char *on;
    bool json;
};

static const struct option option_table[] = {
    CLI_TEXT("on", "PROFILE", doctor_options, on, "check this profile (default: local)"),
    CLI_JSON(doctor_options),
    CLI_END,
};

static void print_report(const struct doctor_options *options, const json_t *checks)
{
    AUTO(buf_free) struct buf text = { 0 };
    doctor_checks_render(checks, &text);
    size_t problems = doctor_checks_count(checks, DOCTOR_PROBLEM);
    size_t warnings = doctor_checks_count(checks, DOCTOR_WARNING);
    if (problems > 0)
        buf_addf(&text, "\nNot ready: %zu problem%s.", problems, text_plural((int64_t)problems));
    else if (warnings > 0)
        buf_addf(&text, "\nReady, with %zu warning%s.", warnings, text_plural((int64_t)warnings));
    else
        buf_adds(&text, "\nReady.");
    if (!options->on)
        buf_adds(&text, " That is this machine; `drover doctor --on kube` examines a cluster.");
    buf_addc(&text, '\n');
    terminal_write(stdout, &text);
}

static int doctor(const struct command_line *line, struct error *err)
{
    const struct doctor_options *options = line->options;
    AUTO(spec_free) struct spec *spec = NULL;
    if (profiles_load(options->on, &spec, err) < 0)
        return -1;
    AUTO_JSON json_t *checks = json_array();
    const struct platform *platform = platform_find(spec->profile);
    if (platform->doctor)
        platform->doctor(spec, checks);

    bool ready = doctor_checks_count(checks, DOCTOR_PROBLEM) == 0;
    AUTO_JSON json_t *report = json_pack("{so sb sO}", "profile", json_text(spec->profile), "ready",
                                         ready, "checks", checks);
    if (options->json)
        terminal_print_json(report);
    else
        print_report(options, checks);
    return ready ? 0 : EXIT_FAILED;
}

const struct command doctor_command = {
    .name = "doctor",
    .args = "",
    .summary = "check that this machine or a cluster is ready for runs",
    .details = "Checks the machine or cluster that a profile's runs would use, and suggests a\n"
               "remedy for each fault. It creates nothing. It exits with 1 if it finds a problem\n"
               "that would keep a run from starting.\n"
               "\n"
               "On this machine it checks the state folder, CPUs, memory and GPUs. On a cluster\n"
               "it checks the kubeconfig, the server, your login and permissions, the namespace,\n"
               "storage, GPUs and quota, and submits the profile's pods as a dry run. It stops\n"
               "early if the remaining checks would only repeat a problem.\n",
    .options = option_table,
    .options_size = sizeof(struct doctor_options),
    .run = doctor,
};
