<?php
// wordpress_fill.php PROGRAM         makes the blog's tables
// wordpress_fill.php PROGRAM FILE    publishes the articles of that JSON file
define('WP_INSTALLING', $argc === 2);
$_SERVER['HTTP_HOST'] = '127.0.0.1';
require "$argv[1]/wp-load.php";
require ABSPATH . 'wp-admin/includes/upgrade.php';

if (WP_INSTALLING) {
    wp_install('Benchmark', 'author', 'author@bench.invalid', true, '', wp_generate_password());
    update_option('permalink_structure', '/%year%/%postname%/');
    exit;
}
wp_delete_post(1, true);  // the sample post
foreach (json_decode(file_get_contents($argv[2])) as $article) {
    wp_insert_post([
        'post_status' => 'publish',
        'post_author' => 1,
        'post_date' => $article->date,
        'post_title' => $article->title,
        'post_content' => implode("\n\n", $article->paragraphs),
        'post_category' => [wp_create_category($article->section)],
        'tags_input' => $article->tags,
    ]);
}
flush_rewrite_rules(false);
