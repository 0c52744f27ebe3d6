#include "platform/volume_path.h"

#include <string.h>

#include "base/clock.h"
#include "base/fs.h"
#include "platform/platform.h"
#include "platform/profiles.h"
#include "spec/keys/volume.h"

bool volume_path_is_on_volume(const char *word)
{
    size_t len = strcspn(word, ":/");
    return len > 0 && word[len] == ':' && word[0] != '.';
}

int volume_path_run(const char *word, const char *on, struct volume_session session,
                    struct error *err)
{
    AUTO(spec_free) struct spec *profile = NULL;
    AUTO_FREE char *name = xstrndup(word, strcspn(word, ":"));
    if (!*name || *name == '.' || strchr(name, '/'))
        return error_set(err, ERR_INVALID, "expected VOLUME or VOLUME:PATH, got \"%s\"", word);
    if (profiles_load(on, &profile, err) < 0)
        return -1;
    const struct platform *platform = platform_find(on);
    if (!platform->serve_volume)
        return error_set(err, ERR_INVALID,
                         "the volumes of the profile %s cannot be reached from here",
                         profile->profile);

    const struct spec_volume *declared = volume_named(profile, name);
    const struct spec_volume bare_claim = { .name = name, .claim = name };
    const char *path = word + strlen(name);
    path += *path == ':';
    session.volume_op.path = path + strspn(path, "/");
    session.volume = declared ? declared : &bare_claim;
    session.profile = profile;
    session.deadline_ms = NEVER_MS;
    session.interrupt_fd = -1;
    int result = platform->serve_volume(&session, declared != NULL, err);
    fd_close(&session.interrupt_fd);
    return result;
}
