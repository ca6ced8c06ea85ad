#include "console/console.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "console/fleet_files.h"
#include "console/http/http.h"
#include "console/http/listener.h"
#include "console/service.h"
#include "history/arguments.h"
#include "net/readiness.h"
#include "report/text/text.h"

static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};

struct console {
    struct arena *arena;
    const struct console_options *options;
    struct file_watch *watch;
    struct listener listener;
    struct access access;
    char *invented_token;                  /* NULL with a token file */
    struct https_certificate *certificate; /* NULL with no TLS */

    /* Read by a worker thread, and waiting for the event loop to put them into use. */
    struct tokens *new_tokens;
    struct https_certificate *new_certificate;

    /* Set only during console_serve. */
    struct service *service;
    struct http *http;
    uv_signal_t signals[G_N_ELEMENTS(SIGNALS)];
};

static bool read_tokens(void *context, struct file_stamps *stamps, struct error *error)
{
    struct console *console = context;
    const struct console_options *options = console->options;
    file_stamps_add(stamps, options->token_file);
    console->new_tokens = tokens_read_file(options->token_file, options->encoding, error);
    return console->new_tokens;
}

static void apply_tokens(void *context)
{
    struct console *console = context;
    tokens_replace(console->access.tokens, g_steal_pointer(&console->new_tokens));
}

static bool read_certificate(void *context, struct file_stamps *stamps, struct error *error)
{
    struct console *console = context;
    const struct console_options *options = console->options;
    file_stamps_add(stamps, options->certificate_path);
    file_stamps_add(stamps, options->key_path);
    console->new_certificate =
        https_certificate_read(options->certificate_path, options->key_path, error);
    return console->new_certificate;
}

static void apply_certificate(void *context)
{
    struct console *console = context;
    https_certificate_destroy(console->certificate);
    console->certificate = g_steal_pointer(&console->new_certificate);
    console->access.certificate_names = console->certificate->names;
}

static bool read_own_files(struct console *console, struct error *error)
{
    const struct console_options *options = console->options;
    const struct watched tokens = {"tokens", "tokens", read_tokens, apply_tokens,
                                   .context = console};
    const struct watched certificate = {"https_certificate", "HTTPS certificate", read_certificate,
                                        apply_certificate, .context = console};
    if (!options->certificate_path != !options->key_path)
        return error_set(error, STATUS_INVALID, "give both --tls-cert and --tls-key");
    return (!options->token_file || file_watch_add(console->watch, &tokens, error)) &&
           (!options->key_path || file_watch_add(console->watch, &certificate, error));
}

struct console *console_open(const struct console_options *options, struct error *error)
{
    struct arena *arena = arena_create();
    g_autoptr(Console) console = arena_alloc(arena, sizeof *console);
    *console = (struct console){arena, options, file_watch_create(), .listener.fd = -1,
                                .access.tokens = tokens_create()};
    if (!options->token_file)
        console->invented_token = tokens_invent(console->access.tokens, arguments_user_name(arena));
    if (!read_own_files(console, error) || !listener_open(&console->listener, arena, options,
                                                          console->access.certificate_names, error))
        return NULL;
    console->access.names = console->listener.names;
    console->access.secure = options->key_path || options->behind_proxy;
    /* The name has the port in it, because browsers share cookies among all ports of a host. */
    console->access.cookie = arena_printf(arena, "fleetbw_%u", console->listener.port);
    return g_steal_pointer(&console);
}

void console_close(struct console *console)
{
    listener_close(&console->listener);
    file_watch_destroy(console->watch);
    https_certificate_destroy(console->certificate);
    tokens_destroy(console->access.tokens);
    g_free(console->invented_token);
    arena_destroy(console->arena);
}

static void stop(struct console *console)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SIGNALS); i++)
        uv_close((uv_handle_t *)&console->signals[i], NULL);
    file_watch_stop(console->watch);
    http_stop(console->http);
    service_stop(console->service);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct console *console = handle->data;
    if (number == SIGHUP && console->options->token_file)
        file_watch_read_all(console->watch);
    else
        stop(console);
}

static void watch_signals(struct console *console, uv_loop_t *loop, sigset_t *before)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(SIGNALS); i++) {
        uv_signal_init(loop, &console->signals[i]);
        console->signals[i].data = console;
        /* Under nohup a terminal's closing must not end the console. */
        struct sigaction action;
        sigaction(SIGNALS[i], NULL, &action);
        if (SIGNALS[i] != SIGHUP || action.sa_handler != SIG_IGN || console->options->token_file)
            uv_signal_start(&console->signals[i], on_signal, SIGNALS[i]);
        sigaddset(&set, SIGNALS[i]);
    }
    pthread_sigmask(SIG_UNBLOCK, &set, before);
}

static void announce(const struct console *console, size_t hosts)
{
    const char *status = arena_printf(console->arena, "Serving %zu host%s, listening on %s", hosts,
                                      text_plural(hosts), console->listener.address.whole);
    text_line(stdout, "Sign in: %s%s%s", console->listener.url,
              console->invented_token ? "#token=" : "",
              console->invented_token ? console->invented_token : "");
    fflush(stdout);
    text_line(stderr, "%s", status);
    readiness_announce(status);
}

/* Several checks may each open many connections, and HTTP clients need descriptors too. */
static void raise_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static bool serve(struct console *console, struct fleet_files *files, struct error *error)
{
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status < 0)
        return error_set(error, STATUS_FAILED, "cannot start an event loop: %s",
                         uv_strerror(status));
    raise_file_limit();
    const struct console_options *options = console->options;
    files->generations = generations_create(&files->config, files->targets, &files->criteria);
    console->service =
        service_create(&loop, &files->config, files->generations, &console->access, console->watch);
    console->http =
        http_create(&loop, &(struct http_setup){console->listener.fd, options->certificate_path,
                                                options->key_path, &console->certificate,
                                                service_admit, service_serve, console->service});
    sigset_t caller_mask;
    watch_signals(console, &loop, &caller_mask);
    bool ok = http_start(console->http, error);
    if (ok) {
        announce(console, files->targets->len);
        file_watch_start(console->watch, &loop, console->service->workers, fleet_files_advance,
                         files);
    } else {
        stop(console);
    }
    uv_run(&loop, UV_RUN_DEFAULT);
    pthread_sigmask(SIG_SETMASK, &caller_mask, NULL);
    service_destroy(console->service);
    generations_destroy(files->generations);
    http_destroy(console->http);
    uv_loop_close(&loop);
    return ok;
}

bool console_serve(struct console *console, const struct console_config *config,
                   const struct fleet_reader *reader, struct error *error)
{
    /* Make the history's path absolute, since other threads use it while http_start briefly changes
     * the working folder. */
    g_autofree char *here = g_get_current_dir();
    struct console_config absolute = *config;
    if (!g_path_is_absolute(config->home))
        absolute.home = arena_printf(console->arena, "%s/%s", here, config->home);
    g_auto(FleetFiles) files = {0};
    if (!fleet_files_init(&files, &absolute, reader, console->watch, error))
        return false;
    g_autoptr(Store) store =
        store_open(config->home, true, error); /* create it before threads open it */
    return store && criteria_choose(store, console->arena, NULL, &files.criteria, error) &&
           serve(console, &files, error);
}
