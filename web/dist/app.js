fetch("api/status").then(r=>r.text()).then(t=>{document.getElementById("app").textContent=t});
