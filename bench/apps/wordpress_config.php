<?php
// The blog's wp-config.php.
const DB_NAME = 'bench', DB_USER = 'bench', DB_PASSWORD = '', DB_CHARSET = 'utf8mb4';
define('DB_HOST', 'localhost:' . getenv('BENCH_SOCKET'));
define('WP_HOME', getenv('BENCH_ORIGIN'));
define('WP_SITEURL', WP_HOME);
$table_prefix = 'wp_';

// Neither the blog nor its pages may ask an outside host.
const DISABLE_WP_CRON = true, AUTOMATIC_UPDATER_DISABLED = true, WP_HTTP_BLOCK_EXTERNAL = true;
require_once ABSPATH . 'wp-includes/plugin.php';
add_filter('pre_wp_mail', '__return_false');
add_filter('pre_option_show_avatars', '__return_zero');
add_action('init', fn() => remove_action('wp_head', 'print_emoji_detection_script', 7));

require_once ABSPATH . 'wp-settings.php';
