#include "base/thread_pool.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/alloc.h"

#define STACK_BYTES (512 * KIB)

struct job {
    struct job *next;
    struct thread_pool *pool;
    thread_pool_fn *work;
    thread_pool_fn *done;
    void *context;
    pthread_t thread;
    bool threaded;
};

struct thread_pool {
    int wake_fd;
    struct event *event;
    size_t pending;
    pthread_mutex_t lock;
    struct job *finished; /* under `lock` */
};

static void *run_job(void *argument)
{
    struct job *job = argument;
    struct thread_pool *pool = job->pool;
    job->work(job->context);
    pthread_mutex_lock(&pool->lock);
    job->next = pool->finished;
    pool->finished = job;
    pthread_mutex_unlock(&pool->lock);
    eventfd_write(pool->wake_fd, 1);
    return NULL;
}

static void on_finished(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct thread_pool *pool = argument;
    eventfd_t count;
    eventfd_read(fd, &count);
    pthread_mutex_lock(&pool->lock);
    struct job *next = STEAL(pool->finished);
    pthread_mutex_unlock(&pool->lock);
    while (next) {
        AUTO_FREE struct job *job = next;
        next = job->next;
        if (job->threaded)
            pthread_join(job->thread, NULL);
        pool->pending--;
        job->done(job->context);
    }
}

int thread_pool_new(struct event_base *events, struct thread_pool **out, struct error *err)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return error_errno(err, errno, "make an eventfd");
    struct thread_pool *pool = xmalloc(sizeof(*pool));
    *pool = (struct thread_pool){ .wake_fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER };
    pool->event = event_new(events, fd, EV_READ | EV_PERSIST, on_finished, pool);
    event_add(pool->event, NULL);
    *out = pool;
    return 0;
}

void thread_pool_run(struct thread_pool *pool, thread_pool_fn *work, thread_pool_fn *done,
                     void *context)
{
    struct job *job = xmalloc(sizeof(*job));
    *job = (struct job){ .pool = pool, .work = work, .done = done, .context = context };
    pool->pending++;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    job->threaded = pthread_create(&job->thread, &attributes, run_job, job) == 0;
    pthread_attr_destroy(&attributes);
    if (!job->threaded)
        run_job(job); /* Out of threads, a stalled loop is the lesser harm. */
}

bool thread_pool_is_idle(const struct thread_pool *pool)
{
    return pool->pending == 0;
}

void thread_pool_free(struct thread_pool *pool)
{
    if (!pool)
        return;
    assert(thread_pool_is_idle(pool));
    event_free(pool->event);
    close(pool->wake_fd);
    free(pool);
}
