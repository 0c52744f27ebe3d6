#include "platform/volume_path.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "platform/kubernetes/backend.h"
#include "platform/kubernetes/diagnose/diagnosis.h"
#include "platform/profiles.h"
#include "spec/volume.h"
#include "yaml/expect.h"

bool volume_path_is_on_volume(const char *word)
{
    size_t len = strcspn(word, ":/");
    return len > 0 && word[len] == ':' && word[0] != '.';
}

static int refuse_unknown(const struct spec *profile, const char *name, const char *nor,
                          struct error *err)
{
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = name };
    for (size_t i = 0; i < profile->volume_count; i++)
        alternatives_offer(&known, profile->volumes[i].name);
    return error_set(err, ERR_INVALID, "the profile %s has no volume \"%s\"%s; %s",
                     profile->profile, name, nor,
                     profile->volume_count > 0 ? alternatives_remedy(&known)
                                               : "add it to its `volumes`, or look elsewhere with "
                                                 "--on PROFILE");
}

static int check_folder(const struct volume_session *visit, bool is_known, struct error *err)
{
    const char *name = visit->volume->name;
    if (!is_known)
        return refuse_unknown(visit->profile, name, "", err);
    if (!visit->volume->local)
        return error_set(err, ERR_INVALID,
                         "the volume %s has no path on this machine; set volumes.%s.local", name,
                         name);
    return 0;
}

static int check_claim(const struct volume_session *visit, bool is_known, struct error *err)
{
    const struct spec_volume *volume = visit->volume;
    if (!volume->claim || kube_get(visit->kube, &kube_claims, volume->claim, NULL, err) == 0)
        return 0;
    diagnose_refusal(err);
    if (err->kind != ERR_NOT_FOUND)
        return -1;
    AUTO_FREE char *absence = xasprintf("the namespace \"%s\" has no claim \"%s\"",
                                        kube_target(visit->kube)->namespace, volume->claim);
    if (is_known)
        return error_set(err, ERR_INVALID, "%s; %s", absence,
                         volume->nfs_server ? "`drover setup` makes it" : "create it");
    AUTO_FREE char *nor = xasprintf(", and %s", absence);
    return refuse_unknown(visit->profile, volume->name, nor, err);
}

static int connect_for_pod(const struct spec *profile, struct kube **out, struct error *err)
{
    if (profile->cluster.image || profile->cluster.coordinator_image)
        return kubernetes_connect(profile, out, err);
    return error_set(err, ERR_INVALID,
                     "a volume is reached by a pod, and any Linux image will do for it; add one "
                     "such as `coordinator_image: busybox` to the profile %s",
                     profile->profile);
}

static int catch_signals(int *fd, struct error *err)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    *fd = signalfd(-1, &set, SFD_CLOEXEC);
    if (*fd < 0)
        return error_errno(err, errno, "watch for Ctrl-C");
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGXFSZ, SIG_IGN);
    return 0;
}

int volume_path_run(const char *word, const char *on, struct volume_session visit,
                    struct error *err)
{
    AUTO(spec_free) struct spec *profile = NULL;
    AUTO(kube_close) struct kube *kube = NULL;
    AUTO_FREE char *name = xstrndup(word, strcspn(word, ":"));
    if (!*name || *name == '.' || strchr(name, '/'))
        return error_set(err, ERR_INVALID, "expected VOLUME or VOLUME:PATH, got \"%s\"", word);
    if (profiles_load(on, &profile, err) < 0 ||
        (profile->on_cluster && connect_for_pod(profile, &kube, err) < 0))
        return -1;

    const struct spec_volume *known = volume_named(profile, name);
    const struct spec_volume bare_claim = { .name = name, .claim = name };
    const char *path = word + strlen(name);
    path += *path == ':';
    visit.volume_op.path = path + strspn(path, "/");
    visit.volume = known ? known : &bare_claim;
    visit.kube = kube;
    visit.profile = profile;
    visit.deadline_ms = NEVER_MS;
    AUTO_FD int interrupt_fd = -1;
    if ((kube ? check_claim : check_folder)(&visit, known != NULL, err) < 0 ||
        catch_signals(&interrupt_fd, err) < 0)
        return -1;
    visit.interrupt_fd = interrupt_fd;
    return volume_session_run(&visit, err);
}
