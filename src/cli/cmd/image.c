#include "base/text.h"
#include "cli/command.h"
#include "client/image_build/image_build.h"
#include "term/terminal.h"

struct image_options {
    struct run_request_options request;
    bool json;
};

static const struct option option_table[] = {
    CLI_TEXT("on", "PROFILE", image_options, request.profile, "push to this profile's `registry`"),
    CLI_LIST("set", "KEY=VALUE", image_options, request.settings,
             "override a key of the file, as in image=python"),
    CLI_JSON(image_options),
    CLI_END,
};

static int check_wanted(const struct spec *spec, struct error *err)
{
    if (!spec->capabilities.containers)
        return error_set(err, ERR_INVALID,
                         "an image is built for a cluster; add --on PROFILE, for a profile that "
                         "has a `registry`");
    if (!spec->build.wanted)
        return spec_refuse(spec, "build", err,
                           "missing; add `build: {requirements: requirements.txt}`, or `build: {}` "
                           "for the code alone");
    return 0;
}

static int image(const struct command_line *line, struct error *err)
{
    struct image_options *options = line->options;
    if (line->args.len != 2 || !text_equal(line->args.items[0], "build"))
        return error_set(err, ERR_INVALID, "expected: drover image build FILE --on PROFILE");
    options->request.file = command_line_arg(line, 1);
    AUTO(run_request_free) struct run_request run_request = { 0 };
    AUTO_JSON json_t *report = NULL;
    if (run_request_read(&options->request, &run_request, err) < 0 ||
        check_wanted(run_request.spec, err) < 0 ||
        image_build_and_report(&run_request, &report, err) < 0)
        return -1;
    terminal_warn_all(&run_request.spec->warnings);
    if (options->json)
        terminal_print_json(report);
    else
        puts(run_request.submission.image);
    return 0;
}

const struct command image_command = {
    .name = "image",
    .args = "build FILE",
    .max_args = SIZE_MAX,
    .summary = "build a file's image and push it",
    .details = "Builds an image by adding `build.requirements`, the run's folder and drover to\n"
               "the file's `image`. It pushes the result to the profile's `registry`, and prints\n"
               "the image's name and digest. It needs neither Docker nor root. `run` builds the\n"
               "same image if the file has `build`.\n"
               "\n"
               "    drover image build sweep.yaml --on gpu\n",
    .options = option_table,
    .options_size = sizeof(struct image_options),
    .run = image,
};
