<?php
// Runs before each request to PHP's own server, and logs when the request began and ended.
register_shutdown_function(function ($began) {
    $fields = [$began, hrtime(true) / 1e9, $_SERVER['REQUEST_METHOD'], http_response_code(), $_SERVER['REQUEST_URI']];
    file_put_contents(getenv('BENCH_LOG'), vsprintf("%.4f %.4f %s %d %s\n", $fields), FILE_APPEND | LOCK_EX);
}, hrtime(true) / 1e9);

if (!getenv('BENCH_REWRITE') || file_exists($_SERVER['DOCUMENT_ROOT'] . strtok($_SERVER['REQUEST_URI'], '?'))) {
    return false;
}
// This stands in for the rewrite rule that permalinks need.
unset($_SERVER['PATH_INFO']);
$_SERVER = ['SCRIPT_NAME' => '/index.php', 'PHP_SELF' => '/index.php'] + $_SERVER;
require "{$_SERVER['DOCUMENT_ROOT']}/index.php";
