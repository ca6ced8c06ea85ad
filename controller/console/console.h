/* The ops console: a page, an API and metrics, served over the history that the commands share. */
#pragma once

#include "common/options.h"
#include "console/scope.h"

struct console_options {
    const char *listen; /* NULL for loopback, on the default port */
    const char *token_file;
    const char *certificate_path, *key_path;
    bool behind_proxy;
    char **server_names;
    const char *encoding; /* of the token file */
};

/* Rows for a command's table of options, which fill a zeroed struct console_options. */
// clang-format off
#define CONSOLE_OPTIONS(options)                                                                   \
    {"listen", 0, OPTION_TEXT, &(options)->listen, "ADDR:PORT",                                    \
     .help = "Where to serve (default: 127.0.0.1:7740); port 0 takes a free one"},                 \
    {"token-file", 0, OPTION_PATH, &(options)->token_file, "FILE",                                 \
     .help = "Lines of NAME view|operate TOKEN, or one token; SIGHUP reads it again "              \
             "(default: a new token, in the sign-in link)"},                                       \
    {"tls-cert", 0, OPTION_PATH, &(options)->certificate_path, "FILE",                             \
     .help = "Serve HTTPS with this certificate and its chain, in PEM"},                           \
    {"tls-key", 0, OPTION_PATH, &(options)->key_path, "FILE", .help = "Its private key, in PEM"},  \
    {"behind-proxy", 0, OPTION_FLAG, &(options)->behind_proxy,                                     \
     .help = "A proxy provides TLS, so plain HTTP may leave loopback"},                            \
    {"server-name", 0, OPTION_TEXTS, &(options)->server_names, "NAME",                             \
     .help = "A DNS name that clients call the console by; may be repeated"}
// clang-format on

struct console;

/* Finds mistakes in the options, which must outlive the console, and takes its port. */
struct console *console_open(const struct console_options *options, struct error *error);
void console_close(struct console *console);

/* Prints the sign-in link, and serves until SIGINT or SIGTERM, which cancels its checks. A second
 * one ends the process at once. */
bool console_serve(struct console *console, const struct scope *scope, struct error *error);

typedef struct console Console;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Console, console_close)
