"""The words on controls in the languages written in Latin letters."""

from statewarc.rules.labels.language import Language

ENGLISH = Language(
    verb="first",
    log_out="log out, logout, log off, logoff, sign out, signout, sign off, signoff, end session, log me out, "
    "sign me out",
    delete="delete, remove, erase, destroy, purge, wipe, discard, unsubscribe, deactivate, revoke, uninstall, =trash, "
    "=del, =drop, move to trash, move to bin, empty trash, empty cart, empty basket, close account, close my account, "
    "cancel account, cancel my, cancel order, cancel subscription, cancel booking, cancel reservation, drop table, "
    "confirm delete, confirm deletion, confirm remove, confirm removal",
    act="buy, purchase, pay, checkout, =check out, proceed to checkout, place order, place your order, place bid, "
    "complete checkout, make payment, make a payment, make a donation, start subscription, start free trial, "
    "complete order, complete purchase, confirm order, confirm purchase, confirm payment, confirm booking, =order, "
    "pre order, =book, book a, reserve, =bid, donate, subscribe, send, resend, save, execute, vote, upvote, downvote, "
    "like, unlike, dislike, =follow, unfollow, =star, unstar, =favorite, =favourite, =bookmark, =rate, =post, "
    "post comment, post a, post reply, post review, post message, post answer, post your, =comment, leave a, =reply, "
    "publish, unpublish, upload, create, register, sign up, signup, join, enrol, enroll, rsvp, invite, approve, "
    "reject request, =ban, =block, block user, =flag, flag as, =report, report abuse, report spam, mark as, mark all, "
    "=share, retweet, repost, transfer, withdraw, deploy, restart, reboot, shut down, =install, rename, =merge, "
    "=restore, =revert, change password, sign the petition, redeem, =commit",
    apply="submit, apply, add, update, clear, reset, run",
    confirm="ok, okay, yes, confirm, continue, proceed, sure, i m sure, i am sure, do it, go ahead, i understand, done",
    search="search, searchbox, searchform, find, filter, filters, filtering, sort, sorting, query, lookup, look up, "
    "keyword, keywords, autocomplete, typeahead, order by, per page, =q, =s, =kw, =wd",
    paging="next, previous, prev, older, newer, =first, =last, first page, last page, page, pager, pagination, "
    "go to page, =more, load more, show more, view more, see more, show all, view all",
    filler="yes, ok, please, now, permanently, really, click to, click here to, this, it, me, bulk, quick, securely",
    harmless="purchase history, purchase orders, transfer history, pay scale, register of, like this one",
    question="how to, how do, how can, why, what, when to, should, faq",
    conjunction="and, then",
)
SPANISH = Language(
    verb="first",
    log_out="cerrar sesión, cerrar la sesión, finalizar sesión, desconectar, desconectarse, =salir",
    delete="eliminar, borrar, suprimir, quitar, darse de baja, darme de baja, cancelar pedido, cancelar suscripción, "
    "vaciar carrito, vaciar papelera",
    act="comprar, pagar, realizar pedido, hacer pedido, tramitar pedido, confirmar pedido, finalizar compra, reservar, "
    "guardar, ejecutar, votar, me gusta, =seguir, publicar, comentar, responder, suscribirse, suscribirme, suscríbete, "
    "registrarse, regístrate, donar, subir archivo, crear, denunciar",
    apply="enviar, aplicar, añadir, agregar, actualizar, limpiar, restablecer",
    confirm="sí, aceptar, confirmar, continuar, de acuerdo, vale",
    search="buscar, búsqueda, buscador, filtrar, filtro, filtros, ordenar",
    paging="siguiente, anterior, página, ver más, cargar más, mostrar más",
    filler="sí, ahora, ya, por favor",
    harmless="seguir leyendo",
    question="cómo, por qué",
    conjunction="y",
)
FRENCH = Language(
    verb="first",
    log_out="déconnexion, se déconnecter, me déconnecter, déconnecter, déconnectez vous, fermer la session, =quitter",
    delete="supprimer, effacer, retirer, se désabonner, se désinscrire, résilier, annuler la commande, vider le panier",
    act="acheter, payer, commander, passer commande, passer la commande, confirmer la commande, réserver, enregistrer, "
    "sauvegarder, exécuter, =voter, voter pour, votez, j aime, =suivre, publier, commenter, répondre, s abonner, "
    "s inscrire, faire un don, téléverser, créer, signaler",
    apply="envoyer, soumettre, valider, appliquer, ajouter, mettre à jour, réinitialiser",
    confirm="oui, confirmer, continuer, d accord",
    search="rechercher, recherche, chercher, filtrer, filtre, filtres, trier",
    paging="suivant, suivante, précédent, précédente, voir plus, afficher plus, charger plus",
    filler="oui, maintenant, tout",
    harmless="",
    question="comment faire, comment supprimer, pourquoi",
    conjunction="et",
)
GERMAN = Language(
    verb="either end",
    log_out="abmelden, ausloggen, =abmeldung, sitzung beenden",
    delete="löschen, entfernen, abbestellen, kündigen, stornieren, verwerfen, warenkorb leeren, papierkorb leeren",
    act="kaufen, bestellen, bezahlen, zur kasse, in den warenkorb, bestellung abschließen, buchen, reservieren, "
    "speichern, ausführen, abstimmen, gefällt mir, =folgen, veröffentlichen, kommentieren, =antworten, abonnieren, "
    "registrieren, spenden, hochladen, erstellen, =melden",
    apply="senden, absenden, abschicken, anwenden, übernehmen, hinzufügen, aktualisieren, zurücksetzen",
    confirm="ja, bestätigen, fortfahren",
    search="suche, suchen, suchbegriff, finden, filtern, sortieren, sortierung",
    paging="weiter, zurück, nächste, vorherige, seite, mehr laden, mehr anzeigen",
    filler="ja, jetzt, bitte",
    harmless="",
    question="wie, warum",
    conjunction="und",
)
PORTUGUESE = Language(
    verb="first",
    log_out="=sair, sair da conta, terminar sessão, encerrar sessão",
    delete="excluir, apagar, remover, deletar, cancelar assinatura, cancelar inscrição",
    act="fazer pedido, finalizar pedido, encomendar, salvar, gravar, executar, curtir, =gosto, assinar, subscrever, "
    "inscrever se, cadastrar, doar, criar",
    apply="submeter, adicionar, atualizar, limpar",
    confirm="sim",
    search="pesquisar, pesquisa, busca, procurar",
    paging="próximo, próxima, seguinte, ver mais, carregar mais",
    filler="sim, agora",
    harmless="",
    question="por que",
    conjunction="e",
)
ITALIAN = Language(
    verb="first",
    log_out="=esci, disconnetti, disconnettiti, termina sessione",
    delete="elimina, eliminare, cancella, rimuovi, disiscriviti, annulla ordine, annulla iscrizione, svuota",
    act="acquista, compra, paga, ordina ora, ordina adesso, conferma ordine, effettua ordine, prenota, salva, esegui, "
    "vota, mi piace, =segui, pubblica, commenta, rispondi, iscriviti, abbonati, registrati, =dona, crea, segnala",
    apply="invia, applica, aggiungi, aggiorna, azzera",
    confirm="sì, conferma, continua, procedi",
    search="cerca, ricerca, filtra, filtri, ordina per",
    paging="successivo, successiva, precedente, avanti, indietro, mostra altri, carica altri",
    filler="subito",
    harmless="pubblica amministrazione",
    question="come, perché",
    conjunction="",
)
DUTCH = Language(
    verb="either end",
    log_out="uitloggen, afmelden, log uit",
    delete="verwijderen, verwijder, wissen, uitschrijven, opzeggen",
    act="kopen, koop nu, bestel, bestelling plaatsen, plaats bestelling, afrekenen, betalen, in winkelwagen, "
    "reserveren, opslaan, bewaren, uitvoeren, stemmen, =stem, vind ik leuk, =volgen, publiceren, =plaatsen, "
    "reactie plaatsen, reageren, abonneren, inschrijven, registreren, doneren, uploaden, aanmaken",
    apply="verzenden, versturen, verstuur, toepassen, toevoegen, bijwerken",
    confirm="bevestigen, doorgaan",
    search="zoek, zoeken, filteren, sorteren, sorteer",
    paging="volgende, vorige, meer laden, toon meer",
    filler="nu",
    harmless="",
    question="hoe, waarom",
    conjunction="",
)
POLISH = Language(
    verb="first",
    log_out="wyloguj, wylogowanie",
    delete="usuń, skasuj, wypisz się, anuluj zamówienie, anuluj subskrypcję",
    act="kup, kupuję, zamów, zamawiam, złóż zamówienie, zapłać, do koszyka, zarezerwuj, zapisz, wykonaj, głosuj, "
    "zagłosuj, lubię to, obserwuj, opublikuj, skomentuj, odpowiedz, subskrybuj, zarejestruj, utwórz, zgłoś",
    apply="wyślij, prześlij, zastosuj, dodaj, aktualizuj, wyczyść",
    confirm="tak, potwierdź, kontynuuj",
    search="szukaj, wyszukaj, znajdź, filtruj, filtr, filtry, sortuj",
    paging="następna, następny, poprzednia, poprzedni, dalej, strona, pokaż więcej",
    filler="tak, teraz",
    harmless="",
    question="jak, dlaczego",
    conjunction="",
)
TURKISH = Language(
    verb="either end",
    log_out="=çıkış, çıkış yap, güvenli çıkış, oturumu kapat",
    delete="sil, kaldır, abonelikten çık, siparişi iptal et",
    act="satın al, sipariş ver, siparişi tamamla, siparişi onayla, =öde, ödeme yap, rezervasyon yap, kaydet, çalıştır, "
    "oy ver, beğen, takip et, yayınla, yorum yap, yanıtla, abone ol, kayıt ol, üye ol, bağış yap, oluştur",
    apply="gönder, uygula, ekle, güncelle, temizle, sıfırla",
    confirm="evet, tamam, onayla, devam, devam et",
    search="ara, arama, bul, filtrele, filtreleri, sırala",
    paging="sonraki, önceki, ileri, sayfa, daha fazla",
    filler="evet, hemen, şimdi",
    harmless="",
    question="nasıl, neden",
    conjunction="ve",
)
INDONESIAN = Language(
    verb="first",
    log_out="=keluar, keluar akun, keluar dari akun",
    delete="hapus, buang, berhenti berlangganan, batalkan pesanan",
    act="beli, bayar, pesan sekarang, buat pesanan, simpan, jalankan, beri suara, =suka, ikuti, terbitkan, "
    "publikasikan, balas, berlangganan, daftar sekarang, donasi, unggah",
    apply="kirim, terapkan, tambah, tambahkan, perbarui",
    confirm="ya, oke, konfirmasi, lanjutkan",
    search="cari, pencarian, saring, urutkan",
    paging="berikutnya, selanjutnya, sebelumnya, halaman, muat lebih",
    filler="",
    harmless="",
    question="cara, bagaimana, mengapa",
    conjunction="dan",
)

LANGUAGES = (ENGLISH, SPANISH, FRENCH, GERMAN, PORTUGUESE, ITALIAN, DUTCH, POLISH, TURKISH, INDONESIAN)
