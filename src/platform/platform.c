#include "platform/platform.h"

#include <assert.h>

#include "base/text.h"
#include "platform/home_folder_runs.h"

const struct platform *platform_find(const char *profile)
{
    const char *name = profile && *profile ? profile : SPEC_LOCAL;
    const struct platform *fallback = NULL;
    for (size_t i = 0; platforms[i]; i++) {
        if (text_equal(platforms[i]->name, name))
            return platforms[i];
        if (platforms[i]->is_default)
            fallback = platforms[i];
    }
    assert(fallback);
    return fallback;
}

const struct run_locator *platform_find_locator(const char *run_dir)
{
    for (size_t i = 0; platforms[i]; i++)
        if (platforms[i]->runs->owns && platforms[i]->runs->owns(run_dir))
            return platforms[i]->runs;
    return &home_folder_runs;
}

const struct coordinator_mode *platform_find_coordinator_mode(char *const *args)
{
    size_t count = 0;
    while (args[count])
        count++;
    for (size_t i = 0; platforms[i]; i++) {
        const struct coordinator_mode *mode = platforms[i]->coordinator;
        if (count > mode->arg_count && text_equal(mode->name, args[0]))
            return mode;
    }
    return NULL;
}

int platform_parse_submission(const struct submission *submission, struct spec **out,
                              struct error *err)
{
    return spec_parse_submission(submission, platform_find(submission->profile)->capabilities, out,
                                 err);
}
